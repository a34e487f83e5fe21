"""`dshv mcp` inside real DSH."""


def test_tools_measure_query_a_channel_and_enforce_the_sandbox(
    harness,
    dshv_command,
    screenshot,
    fake_server,
    configure_channels,
    config_file,
    project,
    outside_directory,
    draw_text,
):
    vision_server = fake_server({"query_answer": "The upload."})
    configure_channels(vision_server=vision_server.make_channel_config(key="saved-key"))
    draw_text("secret", outside_path := outside_directory / "image.png")
    (project / "link.png").symlink_to(outside_path)
    config = {
        "transport": "stdio",
        "serverName": "dshv",
        "command": dshv_command,
        "args": ["mcp", "--project", str(project)],
        "env": {"DSHV_CONFIG": str(config_file)},
        "failOnStartupError": True,
    }
    row = {"insert": [{"id": "mcp-dshv", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}
    with harness.start_dsh(row, provider="deepseek-official") as dsh:
        session = dsh.start_session()
        text, is_error = harness.call_tool(session, "mcp__dshv__ocr", images=["shot.png"])
        assert not is_error and "Build 4821 failed" in text and not vision_server.requests

        text, is_error = harness.call_tool(session, "mcp__dshv__glance", images=["shot.png"], prompt="What stopped?")
        assert not is_error and "The upload." in text
        assert (
            vision_server.requests[0].images
            and vision_server.requests[0].headers["Authorization"] == "Bearer saved-key"
        )

        assert "What stopped?" in harness.call_tool(session, "mcp__dshv__search_evidence", query="stopped?")[0]

        for image, expected_error in [
            (str(outside_path), "outside"),
            ("link.png", "outside"),
            (f"{vision_server.url}/a.png", "URL"),
        ]:
            text, is_error = harness.call_tool(session, "mcp__dshv__ocr", images=[image])
            assert is_error and expected_error in text and "secret" not in text
    assert not any(request.images for request in harness.server.requests)
