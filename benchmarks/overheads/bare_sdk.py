"""The least that starts an engine through its SDK and sends one prompt: `python bare_sdk.py ENGINE URL`."""

import os
import sys

PROMPT = "Raise the score."


def codex(url):
    from openai_codex.client import CodexClient, CodexConfig

    provider = f'{{name="scripted", base_url="{url}/v1", env_key="OPENAI_API_KEY", wire_api="responses"}}'
    # What would otherwise wait for the network, which no fair baseline includes.
    off = ("analytics.enabled", "check_for_update_on_startup", "features.plugins", "features.apps")
    settings = ("model_provider=scripted", f"model_providers.scripted={provider}")
    with CodexClient(CodexConfig(config_overrides=(*settings, *(f"{key}=false" for key in off)))) as client:
        client.initialize()
        thread = client.thread_start({"approvalPolicy": "never", "sandbox": "danger-full-access"}).thread
        client.wait_for_turn_completed(client.turn_start(thread.id, PROMPT).turn.id)


def claude_code(url):
    import asyncio

    import claude_agent_sdk as sdk

    off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
    os.environ |= {"ANTHROPIC_BASE_URL": url, **dict.fromkeys(off, "1")}

    async def ask():
        options = sdk.ClaudeAgentOptions(system_prompt={"type": "preset", "preset": "claude_code"})
        async for _ in sdk.query(prompt=PROMPT, options=options):
            pass

    asyncio.run(ask())


if __name__ == "__main__":
    {"codex": codex, "claude-code": claude_code}[sys.argv[1]](sys.argv[2])
