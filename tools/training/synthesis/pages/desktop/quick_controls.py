"""Save the toggles of one Qt Quick Controls style as images, named as in a GTK theme."""

import argparse
import os
from itertools import product
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QGuiApplication, QSurfaceFormat
from PySide6.QtQml import QQmlComponent, QQmlEngine
from PySide6.QtQuick import QQuickWindow

TYPE_NAMES = {"checkbox": "CheckBox", "radio": "RadioButton", "switch": "Switch"}
STATE_PROPERTIES = {"unchecked": "", "checked": "checked: true", "mixed": "checkState: Qt.PartiallyChecked"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", choices=("FluentWinUI3", "Material", "Universal", "Imagine", "Fusion", "Basic"))
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--dark", action="store_true", help="for Material and Universal")
    args = parser.parse_args()
    os.environ.update(QT_QPA_PLATFORM="offscreen", QT_QUICK_BACKEND="software", QT_QUICK_CONTROLS_STYLE=args.style)
    os.environ[f"QT_QUICK_CONTROLS_{args.style.upper()}_THEME"] = "Dark" if args.dark else "Light"
    os.environ["QT_SCALE_FACTOR"] = "2"
    surface_format = QSurfaceFormat()
    surface_format.setAlphaBufferSize(8)
    QSurfaceFormat.setDefaultFormat(surface_format)
    application, engine = QGuiApplication([]), QQmlEngine()
    is_dark = args.dark or args.style == "FluentWinUI3"  # its default on the offscreen platform
    directory = args.output_directory / (args.style + "-dark" * is_dark)
    directory.mkdir(parents=True, exist_ok=True)
    for role, state, is_disabled in product(TYPE_NAMES, STATE_PROPERTIES, (False, True)):
        if state == "mixed" and role != "checkbox":
            continue
        control = f"{TYPE_NAMES[role]} {{ x: 8; y: 8; enabled: {int(not is_disabled)} > 0; {STATE_PROPERTIES[state]} }}"
        window_source = f'Window {{ width: 96; height: 64; color: "transparent"; visible: true; {control} }}'
        component = QQmlComponent(engine)
        component.setData(f"import QtQuick\nimport QtQuick.Controls\n{window_source}".encode(), QUrl())
        window = component.create()
        if not isinstance(window, QQuickWindow):
            raise SystemExit(component.errorString())
        application.processEvents()
        window.grabWindow().save(str(directory / f"{role}-{state}{'-disabled' * is_disabled}@2.png"))
        window.close()


if __name__ == "__main__":
    main()
