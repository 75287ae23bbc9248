"""The page that `why --output` writes."""

from tests.render.causes.test_why import FOUND, NAME


def test_the_flame_graph_draws_offline_and_names_stay_text(chromium, tmp_path):
    from cuda_overhead.render.causes import (
        flame_graph,  # a pack has no Plotly, and collects this file
    )

    (file := tmp_path / "graph.html").write_text(flame_graph.page(FOUND), "utf-8")
    with chromium.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        box = page.locator(".slice", has_text=NAME)
        assert "0 instructions → 1,500 instructions" in box.text_content()
        assert "fill: rgb(251, 106, 74)" in box.locator("path").get_attribute("style")
        assert page.locator(".gtitle").text_content() == "<b>old</b> → new"
        assert (page.locator("svg a").count(), requests) == (0, [file.as_uri()])
