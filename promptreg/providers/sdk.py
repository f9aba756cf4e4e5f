"""Requests through an official SDK. OpenAI's and Anthropic's clients have the same shape."""

from abc import abstractmethod
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from pydantic_core import to_json

from promptreg.model.suite import ProviderSpec
from promptreg.providers.faults import Unreachable, fault_inside, parsed
from promptreg.providers.provider import Provider

# Both SDKs describe the machine in every request. No server needs that, and each header costs time.
_ABOUT_THIS_MACHINE = [
    f"X-Stainless-{name}"
    for name in ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")
]


class SdkProvider(Provider):
    package: ClassVar[str]

    def __init__(self, spec: ProviderSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        self._sdk = import_module(self.package)
        self._response_type = import_module("httpx2").Response
        self._client = self.client_class(self._sdk)(
            # With no key given, an SDK would look for one itself, and send it to this address.
            api_key=self.key or "none",
            base_url=self.url,
            max_retries=0,
            timeout=None,
            default_headers=dict.fromkeys(_ABOUT_THIS_MACHINE, self._sdk.Omit()) | self.headers,
            default_query=spec.query,
            http_client=self._sdk.DefaultAioHttpClient(follow_redirects=False),
        )

    @abstractmethod
    def client_class(self, sdk: Any) -> Any: ...

    async def post(self, path: str, body: dict[str, Any]) -> tuple[dict[str, Any], Mapping[str, str]]:
        """The reply's JSON and headers. A whole address and ready bytes spare the SDK much of its work."""
        # Spelt out, because the SDK makes a deep copy of each default that a request leaves to it.
        options: dict[str, Any] = {"max_retries": 0, "timeout": None, "headers": {}, "params": {}}
        try:
            response = await self._client.post(
                self.url.rstrip("/") + path,
                content=to_json(body),
                cast_to=self._response_type,
                options=options,
            )
        except self._sdk.APIStatusError as error:
            response = error.response
        except self._sdk.APIConnectionError as error:
            raise Unreachable(error) from None
        data = parsed(response.status_code, response.headers, response.content)
        if data.get("error"):
            raise fault_inside(data["error"])
        return data, response.headers

    async def close(self) -> None:
        await self._client.close()
