"""A minimal PDF writer, for pages whose exact operators matter. Coordinates are points from the bottom left."""

import io

FONTS = {
    "Sans": "/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding",
    "Bold": "/Subtype/Type1/BaseFont/Helvetica-Bold/Encoding/WinAnsiEncoding",
    "Mono": "/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding",
    "Mapped": "/Subtype/Type1/BaseFont/Times-Roman/ToUnicode 5 0 R",
    "Song": "/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>"
    "/FontDescriptor<</FontName/STSong-Light/Flags 6/Ascent 752/Descent -271/FontBBox[-25 -254 1000 880]>>>>]",
}
FONT_RESOURCES = "/Font<<" + "".join(f"/{name}<</Type/Font{entries}>>" for name, entries in FONTS.items()) + ">>"


def show_text(text, x=72, y=700, *, font="Sans", size=12, state=""):
    """Return the operators that draw `text`. `state` holds operators that apply only to it."""
    encoded = text.encode("utf-16-be" if font == "Song" else "cp1252").hex()
    return f"q {state} BT /{font} {size} Tf {x} {y} Td <{encoded}> Tj ET Q\n"


def fill_rectangle(x, y, width, height, gray=0):
    return f"q {gray} g {x} {y} {width} {height} re f Q\n"


def draw_image(x, y, width, height):
    return f"q {width} 0 0 {height} {x} {y} cm /Image Do Q\n"


def write_pdf(path, content, *, page_entries="", catalog_entries="", unicode_map=None, image=None, size=(612, 792)):
    """Write one page. `unicode_map` maps the characters of the font "Mapped" to those that the file declares."""
    mappings = "".join(
        f"1 beginbfchar <{ord(a):02x}> <{ord(b):04x}> endbfchar\n" for a, b in (unicode_map or {}).items()
    )
    jpeg = io.BytesIO()
    if image:
        image.save(jpeg, "JPEG", quality=95)
    width, height = image.size if image else (1, 1)
    image_entries = f"/Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceRGB/BitsPerComponent 8"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog_entries}>>".encode(),
        f"<</Type/Pages/Kids[3 0 R]/Count 1/MediaBox[0 0 {size[0]} {size[1]}]>>".encode(),
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R{page_entries}"
        f"/Resources<<{FONT_RESOURCES}/XObject<</Image 6 0 R>>>>>>".encode(),
        make_stream(content.encode()),
        make_stream(f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange\n{mappings}endcmap".encode()),
        make_stream(jpeg.getvalue(), f"{image_entries}/Filter/DCTDecode"),
    ]
    data, table = b"%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    trailer = f"trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(data)}\n%%EOF"
    with open(path, "wb") as file:  # noqa: PTH123
        file.write(data + (table + trailer).encode())
    return path


def make_stream(data, entries=""):
    return b"<<%s/Length %d>>\nstream\n%s\nendstream" % (entries.encode(), len(data), data)
