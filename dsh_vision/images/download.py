"""Image download with size and time limits."""

import httpx

from dsh_vision import http_client
from dsh_vision.errors import InputError
from dsh_vision.images.limits import MAX_BYTES, make_byte_limit_error
from dsh_vision.polling import Deadline

MAX_TIMEOUT_SECONDS = 30.0
_MAX_REDIRECTS = 20
_REMEDY = "Check the address, or download the image and give its path."


def download_image(url: str, name: str, timeout_seconds: float) -> bytes:
    timeout_seconds = max(0, min(timeout_seconds, MAX_TIMEOUT_SECONDS))
    try:
        response = _send_with_redirects(
            httpx.Request("GET", url, headers=http_client.DEFAULT_HEADERS | {"Accept": "*/*"}), timeout_seconds
        )
    except http_client.ResponseTooLargeError as error:
        raise make_byte_limit_error(name) from error
    except http_client.NetworkSettingsError as error:
        raise InputError(f"{name}: {error}", http_client.NETWORK_SETTINGS_REMEDY) from error
    except TimeoutError as error:
        raise InputError(f"{name}: not downloaded within {round(timeout_seconds, 1):g} s", _REMEDY) from error
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: download failed: {error}", _REMEDY) from error
    if not response.is_success:
        raise InputError(f"{name}: the server answered {response.status_code} {response.reason_phrase}", _REMEDY)
    return response.content


def _send_with_redirects(request: httpx.Request, timeout_seconds: float) -> httpx.Response:
    """Follow redirects one at a time, because proxy selection depends on each URL."""
    deadline = Deadline.from_timeout(timeout_seconds)
    for _ in range(_MAX_REDIRECTS):
        response = http_client.HttpExchange(request, deadline, MAX_BYTES).run()
        if response.next_request is None:
            return response
        request = response.next_request
    raise httpx.TooManyRedirects(f"more than {_MAX_REDIRECTS} redirects")
