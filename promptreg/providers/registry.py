"""The provider types that a suite can name."""

from pathlib import Path

from promptreg.errors import PromptregError
from promptreg.model.suite import ProviderSpec
from promptreg.providers.agents import HttpAgent, PythonAgent
from promptreg.providers.anthropic_messages import AnthropicMessages
from promptreg.providers.openai_chat import OpenAIChat, OpenRouter
from promptreg.providers.provider import Provider

PROVIDERS: dict[str, type[Provider]] = {
    "openai": OpenAIChat,
    "openrouter": OpenRouter,
    "anthropic": AnthropicMessages,
    "python": PythonAgent,
    "http": HttpAgent,
}


def provider_class(spec: ProviderSpec) -> type[Provider]:
    if spec.type not in PROVIDERS:
        raise PromptregError(
            f'There is no provider type "{spec.type}". The types are: {", ".join(PROVIDERS)}. For Azure, '
            "Ollama, vLLM or llama.cpp, use openai with a base_url."
        )
    return PROVIDERS[spec.type]


def open_provider(spec: ProviderSpec, folder: Path = Path()) -> Provider:
    """`folder` is where a Python agent's file is looked for."""
    return provider_class(spec)(spec, folder)
