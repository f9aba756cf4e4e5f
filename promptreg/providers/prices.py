"""A call's cost, where its provider does not bill it in the reply."""

from typing import Any
from urllib.parse import urlsplit

from promptreg.model.suite import Price


def estimated_cost(
    url: str, model: str | None, declared: Price | None, **usage: int | None
) -> dict[str, Any]:
    """A reply's cost fields, or none. `input_tokens` includes `cache_read_tokens` and `cache_write_tokens`."""
    read, written = usage["input_tokens"], usage["output_tokens"]
    if read is None or written is None:
        return {}
    if declared:
        return {"cost": (read * declared.input + written * declared.output) / 1e6, "cost_basis": "estimated"}
    # A price belongs to a service: a local model under a famous name does not cost what that one does.
    if not model or urlsplit(url).scheme != "https":
        return {}
    from genai_prices import Usage, calc_price

    try:
        price = calc_price(Usage(**usage), model, provider_api_url=url)
    except (LookupError, ValueError):
        return {}
    return {"cost": float(price.total_price), "cost_basis": "estimated"}
