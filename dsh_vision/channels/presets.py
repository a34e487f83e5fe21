"""Built-in settings for known services and programs. Each entry is a `[channels.NAME]` table."""

from typing import Any

# These services enable thinking by default, which can exceed the timeout of an MCP call.
_NO_THINKING = {"thinking": {"type": "disabled"}}
THINKING_PARAMETERS = {"thinking", "enable_thinking"}

PRESETS: dict[str, dict[str, Any]] = {
    "deepseek": {
        "type": "openai",
        "base_url": "https://api.deepseek.com",
        "key_env": "DEEPSEEK_API_KEY",
        "model": "deepseek-flash",
        "json": "object",
        "max_pixels": 1300 * 1300,  # the service downscales to this size
        "extra_body": _NO_THINKING,
    },
    "openai": {
        "type": "openai",
        "base_url": "https://api.openai.com/v1",
        "key_env": "OPENAI_API_KEY",
        "model": "gpt-6-luna",
    },
    "openrouter": {
        "type": "openai",
        "base_url": "https://openrouter.ai/api/v1",
        "key_env": "OPENROUTER_API_KEY",
        "model": "openai/gpt-6-luna",
    },
    "dashscope": {
        "type": "openai",
        "base_url": "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "key_env": "DASHSCOPE_API_KEY",
        "model": "qwen3.8-flash",
        "json": "object",
        "extra_body": {"enable_thinking": False},
    },
    "ark": {
        "type": "openai",
        "base_url": "https://ark.cn-beijing.volces.com/api/v3",
        "key_env": "ARK_API_KEY",
        "model": "doubao-seed-2-1-lite-260915",
        "extra_body": _NO_THINKING,
    },
    "zhipu": {
        "type": "openai",
        "base_url": "https://open.bigmodel.cn/api/paas/v4",
        "key_env": "ZAI_API_KEY",
        "model": "glm-4.6v-flash",
        "json": "prompt",
        "max_side": 6000,
        "extra_body": _NO_THINKING,
    },
    "cockpit": {"type": "openai", "base_url": "http://127.0.0.1:65386/v1", "model": "gemini-3.7-flash"},
    "ollama": {
        "type": "openai",
        "base_url": "http://127.0.0.1:11434/v1",
        "model": "qwen3-vl:8b-instruct",  # the plain 8b tag always thinks
        "max_pixels": 1024 * 1024,  # 1,024 tokens; the default context is 4,096 below 24 GiB of VRAM
    },
    # At llama.cpp's default temperature, small models hallucinate more.
    "llamacpp": {"type": "openai", "base_url": "http://127.0.0.1:8080/v1", "extra_body": {"temperature": 0}},
    "lmstudio": {"type": "openai", "base_url": "http://127.0.0.1:1234/v1"},
    "genlang": {
        "type": "genlang",
        "base_url": "https://generativelanguage.googleapis.com",
        "key_env": "GEMINI_API_KEY",
        "model": "gemini-flash-latest",
    },
    "anthropic": {
        "type": "anthropic",
        "base_url": "https://api.anthropic.com",
        "key_env": "ANTHROPIC_API_KEY",
        "model": "claude-haiku-5-5",
        "max_side": 2576,  # the service downscales to this size
    },
    "aicode": {
        "type": "aicode",
        "base_url": "https://cloudcode-pa.googleapis.com",
        "token_url": "https://oauth2.googleapis.com/token",
        "model": "gemini-3.8-flash",
    },
    "antigravity": {"type": "antigravity", "model": "flash"},
    "web": {"type": "web", "model": "doubao-web"},
    # backends/agent_commands.py builds their command lines.
    **{name: {"type": "ide", "exe": name} for name in ("claude", "gemini", "qwen", "codex", "opencode", "agy")},
}

# For presets with a small context: a request's images share the pixel budget of this many `max_pixels` images.
MAX_FULL_SIZE_IMAGES = {"ollama": 2}

_CONTEXT_SETTINGS = {
    "ollama": "Restart Ollama with OLLAMA_CONTEXT_LENGTH=16384 or more",
    "llamacpp": "Restart llama-server with a larger --ctx-size",
    "lmstudio": "Reload the model in LM Studio with a larger context length",
}

# Alternative variables for a service's key.
KEY_ALIASES = {
    "GEMINI_API_KEY": "GOOGLE_API_KEY",
    "ZAI_API_KEY": "ZHIPU_API_KEY",
    "ANTHROPIC_API_KEY": "ANTHROPIC_AUTH_TOKEN",
}

# If one of these is set, the preset's key variable belongs to that URL, not to the preset's `base_url`.
URL_VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "genlang": "GOOGLE_GEMINI_BASE_URL"}

AICODE_TERMS = (
    "Google's terms call using Code Assist from third-party software with Gemini CLI's sign-in a violation that can "
    "get the account suspended, and only its Standard and Enterprise plans still have the service. dshv includes no "
    "OAuth client: supply your own with --oauth FILE, at your own risk. `genlang` is the supported way to Gemini."
)


def get_context_remedy(preset: str | None) -> str | None:
    """Return the remedy for an exceeded context length, if `preset` is a server whose context is configurable."""
    remedy = _CONTEXT_SETTINGS.get(preset or "")
    return remedy and f"{remedy}, or lower the channel's `max_pixels`."
