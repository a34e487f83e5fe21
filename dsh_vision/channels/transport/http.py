"""POST a request within a deadline, and convert transport failures to errors that name the stage."""

from pathlib import Path

import httpx

from dsh_vision import http_client
from dsh_vision.channels.types import ChannelError, make_timeout_error
from dsh_vision.polling import Deadline

MAX_RESPONSE_BYTES = 16 << 20

_NETWORK_REMEDY = "Check the network, the channel's `base_url`, and HTTPS_PROXY if you need a proxy."


def send_post(
    url: str, headers: dict[str, str], content: bytes, deadline: Deadline, curl_path: Path | None
) -> httpx.Response:
    """Return the response, whatever its status. Redirects are not followed: they would leak the key and images.

    Under WSL, a request that cannot connect is repeated through Windows curl, located at `curl_path` if that is set.
    """
    try:
        request_headers = httpx.Headers(http_client.DEFAULT_HEADERS | {"Accept": "application/json"})
        request_headers.update(headers)
        request = httpx.Request("POST", url, headers=request_headers, content=content)
    except (httpx.InvalidURL, ValueError) as error:
        raise ChannelError(
            f"preparing the request: {error}", "Check the channel's `base_url` and `headers`."
        ) from error
    exchange = http_client.HttpExchange(request, deadline, MAX_RESPONSE_BYTES)
    try:
        return exchange.run()
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        from dsh_vision.channels.transport.curl import CurlTransport, find_windows_curl

        failure = _convert_error(exchange, error)
        if not (curl := find_windows_curl(curl_path)):
            raise failure from error
    except http_client.NetworkSettingsError as error:
        raise ChannelError(str(error), http_client.NETWORK_SETTINGS_REMEDY) from error
    except (httpx.InvalidURL, UnicodeError, OverflowError, http_client.ResponseTooLargeError) as error:
        is_too_large = isinstance(error, http_client.ResponseTooLargeError)
        cause = f"the response exceeded {MAX_RESPONSE_BYTES} bytes" if is_too_large else error
        raise ChannelError(f"{exchange.stage}: {cause}", "Check the channel's `base_url`.") from error
    except (httpx.HTTPError, TimeoutError) as error:
        raise _convert_error(exchange, error) from error
    try:
        return CurlTransport(curl, deadline, MAX_RESPONSE_BYTES).handle_request(request)
    except httpx.TransportError as error:
        cause = f"{failure.cause}; then {error}"
        raise ChannelError(cause, failure.remedy, retry_after_seconds=failure.retry_after_seconds) from error


def _convert_error(exchange: http_client.HttpExchange, error: Exception) -> ChannelError:
    stage = exchange.stage
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return (
            make_timeout_error(stage) if exchange.is_connected else ChannelError(f"{stage}: timed out", _NETWORK_REMEDY)
        )
    if isinstance(error, httpx.LocalProtocolError):  # its message would quote the header
        return ChannelError("preparing the request: a header is not valid", "Check the channel's `headers`.")
    cause = f"{stage}: {str(error) or 'the connection was dropped'}"
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return ChannelError(
            cause, "If your network uses a private certificate authority, set SSL_CERT_FILE to its certificate."
        )
    if exchange.is_local and not exchange.is_connected:
        return ChannelError(cause, "Start the server, or correct the channel's `base_url`.")
    remedy = "Try again; if it persists, check the server's log." if exchange.is_local else _NETWORK_REMEDY
    return ChannelError(cause, remedy, retry_after_seconds=0)
