import pytest

from dsh_vision.config import Config, load_config
from dsh_vision.errors import ConfigError


def test_no_file_gives_the_defaults():
    assert load_config() == Config(models_dir=None, keep_images_mb=500)


def test_bom_and_crlf_are_accepted(config_file):
    config_file.write_bytes(b"\xef\xbb\xbfkeep_images_mb = 7\r\n")
    assert load_config().keep_images_mb == 7


@pytest.mark.parametrize("directory", ["模型", "~/模型"])
def test_paths_are_relative_to_the_config_file(config_file, home, directory):
    config_file.write_text(f"models_dir = '{directory}'", "utf-8")
    assert load_config().models_dir == home / "模型"


def test_unknown_user_is_not_expanded(config_file):
    config_file.write_text("models_dir = '~no-such-user/models'")
    assert load_config().models_dir.name == "models"


@pytest.mark.parametrize(
    ("content", "expected_text"),
    [
        (b"keep_image_mb = 1", "keep_image_mb"),
        (b"keep_images_mb = 'lots'", "keep_images_mb"),
        (b"keep_images_mb = -1", "keep_images_mb"),
        (b"models_dir = 3", "models_dir"),
        (rb'models_dir = "C:\temp"', "single quotes"),
        (rb'models_dir = "C:\Users"', "single quotes"),
        (rb'models_dir = "C:\models"', "single quotes"),
        (b"\nmodels_dir = ", "end of document"),
        (b"a = 1\nb c\n", "line 2"),
        ("keep_images_mb = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_config_error_names_the_cause(config_file, content, expected_text):
    config_file.write_bytes(content)
    with pytest.raises(ConfigError) as caught:
        load_config()
    assert expected_text in str(caught.value)
    assert str(config_file) in caught.value.cause
