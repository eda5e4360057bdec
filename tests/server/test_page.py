"""The labelling page, in a real Chromium."""

import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from benchmarks.support.annotator import open_project
from benchmarks.support.browser import chromium, find_chromium, sign_in
from benchmarks.support.serving import Server, until
from pipeline.corpus import read_corpus
from pipeline.labelling.annotating.records import Answer
from pipeline.learners import make_tagger
from pipeline.server.app import create_app, listen
from pipeline.server.live import LiveModel

PATIENCE = 120_000  # milliseconds. A request may be the first to need a kernel, and have to compile it
expect.set_options(timeout=PATIENCE)

VISITS = "".join(f"Dr Nimal Silva visited Kandy on day {i}.\n" for i in range(4))


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("the page's tests need chromium on PATH")
    with chromium() as browser:
        yield browser


@contextmanager
def serving(project, port=0):
    """The real application, but with no process that learns."""
    with listen("127.0.0.1", port, None) as listener:
        app = create_app(LiveModel(project.model.path), None, 2**20, project)
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_level="error"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:  # or a failure would leave the thread running, and pytest could not end
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture
def visit(browser, tmp_path, save):
    """Open the page on a text. An error in a script, or a breach of its security policy, fails the test."""
    problems = []

    def visit(text, names=("PER", "LOC"), device=None, **options):
        project = open_project(tmp_path / "m", save(text), names, **{"test_share": 0} | options)
        port = stack.enter_context(serving(project))
        context = stack.enter_context(browser.new_context(**device or {}))
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: "Failed to load" in message.text or problems.append(message.text))
        return sign_in(page, port, "Ama"), project

    with ExitStack() as stack:
        yield visit
    assert problems == []


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def accept(page, n_labelled):
    press(page, "Enter")
    expect(page.locator("#count")).to_contain_text(f"{n_labelled} labelled")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def drag(page, first, last):
    page.hover(f"#token-{first}")
    page.mouse.down()
    page.hover(f"#token-{last}")
    page.mouse.up()


def stored(project):
    return [" ".join(label or "_" for label in labels) for labels in read_corpus(project.store.path).labels]


def test_label_undo_and_change_by_keyboard_alone(visit):
    page, project = visit(VISITS)
    press(
        page, "ArrowRight ArrowRight Shift+ArrowRight 1 ArrowRight ArrowRight 2 ArrowRight ? End 1 Control+Z"
    )  # as with Caps Lock
    page.reload()
    expect(page.get_by_role("option", name="Silva, PER continued")).to_be_visible()
    accept(page, 1)
    assert stored(project) == ["O B-PER I-PER O B-LOC _ O O O"]
    expect(page.locator(".span .type")).to_have_text(["PER", "LOC"])

    press(page, "Control+z")
    expect(page.locator(".note")).to_contain_text("Undone")
    assert project.store.rows("labels NOT NULL") == []
    press(page, "Home T I T L E Enter Enter")
    expect(page.locator(".span .type")).to_have_text(["TITLE", "PER", "LOC"])
    accept(page, 1)
    with page.expect_response("**/next"):
        press(page, "Shift+Enter")

    page.get_by_role("link", name="History").press("Enter")
    expect(page.locator(".answer")).to_have_count(2)
    page.keyboard.type("title")
    expect(page.locator(".answer")).to_have_count(1)
    press(page, "Tab Enter Home 0 Enter")
    expect(page.locator(".answer .type")).to_have_text(["PER", "LOC"])
    assert stored(project) == ["O B-PER I-PER O B-LOC _ O O O"]


def test_right_to_left_text_selects_in_reading_order(visit):
    page, project = visit("Google زار محمد علي مدينة New York أمس\n")
    lefts = [page.locator(f"#token-{i}").bounding_box()["x"] for i in (0, 1, 2, 3, 4, 6, 5, 7)]
    assert lefts == sorted(lefts, reverse=True)
    press(page, "ArrowLeft ArrowLeft ArrowLeft Shift+ArrowLeft 1")
    drag(page, 5, 6)
    press(page, "2")
    accept(page, 1)
    assert stored(project) == ["O O B-PER I-PER O B-LOC I-LOC O"]


def test_a_tablet_splits_and_labels_by_touch(visit):
    tablet = {"viewport": {"width": 768, "height": 1024}, "has_touch": True, "is_mobile": True}
    page, project = visit("ඔහු ශ්‍රීලංකා ගියේය\n", device=tablet)
    page.tap("#token-1")
    page.get_by_role("button", name="Split").tap()
    expect(page.locator(".clusters span")).to_have_text(["ශ්‍රී", "ලං", "කා"])
    page.get_by_role("button", name="Split into ශ්‍රී and").tap()
    for type in "PER", "LOC":  # the second time, the taps are on a span
        for target in ("#token-1", "#token-2", f".choice >> text={type}"):
            page.tap(target)
    page.tap(".editor .primary")
    expect(page.get_by_role("heading", name="Nothing is left")).to_be_visible()
    assert read_corpus(project.store.path).tokens == [["ඔහු", "ශ්‍රී", "ලංකා", "ගියේය"]]
    assert stored(project) == ["O B-LOC I-LOC O"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 768


def test_a_corrected_tag_changes_those_around_it(visit, tmp_path):
    make_tagger("crf", forbidden_pairs=[("PRON", tag) for tag in ("DET", "NOUN", "PRON")]).save(tmp_path / "m")
    page, project = visit("x y\nX Y\n", ["DET", "NOUN", "PRON", "VERB"], are_tags=True)
    press(page, "1 Enter")
    expect(page.locator("#problem")).to_contain_text("every token")
    press(page, "n o Enter")
    project.tagger.learn_one(["we", "go"], ["PRON", "VERB"])
    press(page, "z z")
    page.focus(".editor .sentence")  # the search is left as it is, and must not hide the next sentence's tags
    accept(page, 1)
    assert stored(project) == ["DET NOUN"]
    expect(page.locator(".sentence .type")).to_have_text(["DET", "NOUN"])
    expect(page.locator(".choice")).to_have_count(4)
    press(page, "Home 3")
    expect(page.locator(".sentence .type")).to_have_text(["PRON", "VERB"])


def test_markup_stays_text_in_every_view(visit):
    markup = "<img/src=x/onerror=alert(1)>"
    rows = "".join(f"{markup}\t_\n=SUM(A{i})\t_\n\n" for i in range(2))
    page, project = visit(rows, ["<b>X</b>"], overlap=1)
    key, tokens = (project.next("Ama")["sentence"][name] for name in ("key", "tokens"))
    press(page, "Home 1")
    accept(page, 1)
    project.next("<i>Ravi")
    project.next("<i>Ravi", Answer(int(key), "<i>Ravi", "labelled", tokens, ["O", "B-<b>X</b>"]))
    for view in ("History", "Review"):
        page.get_by_role("link", name=view).click()
        expect(page.locator(".answer").first).to_contain_text(f"{markup}<b>X</b>")
        assert page.locator("main :is(img, b, i)").count() == 0
    expect(page.get_by_role("row", name="<i>Ravi and Ama")).to_be_visible()
    page.locator(".answer", has_text="Ravi").click()
    press(page, "Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert stored(project) == ["O B-<b>X</b>"]
    page.get_by_role("button", name="Undo the last review").click()
    expect(page.get_by_role("heading", name="Two annotators differ")).to_be_visible()
    assert project.store.rows("labels NOT NULL") == []
    press(page, "Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert stored(project) == ["B-<b>X</b> O"]

    page.get_by_role("link", name="Progress").click()
    expect(page.get_by_text("Too little to tell")).to_be_visible()
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("link", name="Training sentences").click()
    assert ",=SUM" not in download.value.path().read_text()
    assert read_corpus(download.value.path(), format="csv").tokens == [tokens]


def test_progress_plots_the_score(visit):
    page, project = visit("".join(f"We saw Town{i} today.\n" for i in range(200)), test_share=0.5)
    for _ in range(40):
        shown = project.next("Ravi")["sentence"]
        project.next(
            "Ravi", Answer(int(shown["key"]), "Ravi", "labelled", shown["tokens"], ["O", "O", "B-LOC", "O", "O"])
        )
    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".big")).to_have_text("100.0")
    expect(page.get_by_role("img", name="F1: 100.0")).to_be_visible()
    expect(page.get_by_role("row", name="LOC")).to_contain_text("100.0")
    expect(page.get_by_role("row", name="PER")).to_contain_text("too few to tell: 0")


def test_a_second_tab_does_not_silently_replace_an_answer(visit):
    page, project = visit(VISITS)
    second = page.context.new_page()
    second.goto(page.url)
    second.click("#token-4")
    press(second, "2")
    accept(page, 1)
    press(second, "Enter")
    expect(second.locator("#problem")).to_contain_text("another tab")
    assert stored(project) == ["O O O O O O O O O"]
    accept(second, 1)
    assert stored(project) == ["O O O O B-LOC O O O O"]


def test_a_second_reviewer_is_shown_the_first_ones_settlement(visit):
    page, project = visit(VISITS, overlap=1)
    key, tokens = (project.next("Ama")["sentence"][name] for name in ("key", "tokens"))
    accept(page, 1)
    labels = ["O"] * 4 + ["B-LOC"] + ["O"] * 4
    project.next("Ravi")
    project.next("Ravi", Answer(int(key), "Ravi", "labelled", tokens, labels))
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("heading", name="Two annotators differ")).to_be_visible()
    project.next("Mala", Answer(int(key), "Mala", "reviewed", tokens, labels))
    press(page, "Enter")
    expect(page.locator("#problem")).to_contain_text("Mala has settled")
    expect(page.locator(".case .editor .text")).to_contain_text("KandyLOC")
    assert stored(project) == [" ".join(labels)]
    page.click(".case #token-4")
    press(page, "1 Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert stored(project) == ["O O O O B-PER O O O O"]


def test_an_answer_opened_at_the_foot_of_the_history_leaves_room_for_a_banner(visit):
    page, _ = visit(VISITS, device={"viewport": {"width": 1000, "height": 550}})
    for i in range(3):
        accept(page, i + 1)
    page.get_by_role("link", name="History").click()
    page.locator(".answers .answer").nth(2).click()
    box = page.locator(".answers .editor").bounding_box()
    assert box["y"] + box["height"] < 550 - 60


def test_a_slow_reply_does_not_bring_back_an_answered_sentence(visit):
    page, project = visit(VISITS)
    held = []
    page.route("**/next", lambda route: held.append((route, route.fetch())), times=1)
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Label").click()
    until(lambda: page.wait_for_timeout(10) or held)
    page.focus(".editor .sentence")
    accept(page, 1)
    [(route, reply)] = held
    with page.expect_request_finished(lambda request: request == route.request):
        route.fulfill(response=reply)
    page.evaluate("new Promise((resume) => setTimeout(resume, 50))")
    assert page.get_attribute(".editor", "data-key") == project.next("Ama")["sentence"]["key"]


def test_an_answer_outlives_a_killed_server_and_a_closed_tab(browser, tmp_path, save):
    model = tmp_path / "m"
    pool = save(VISITS)
    arguments = [pool, "--types", "LOC", "--test-share", 0, "--gazetteer", f"LOC={save('Kandy', 'towns')}"]
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        with Server(model, label=arguments) as server:
            page = sign_in(context.new_page(), server.port, "Ama")
            expect(page.get_by_role("option", name="Kandy, LOC, doubtful guess")).to_be_visible()
            accept(page, 1)
            assert server.caught_up()["sentences_learnt"] == 1
        press(page, "Enter")
        expect(page.locator("#connection")).to_contain_text("lost")
        page.close()
        project = open_project(model, pool, test_share=0)
        with serving(project, server.port):
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{server.port}/")
            expect(page.locator("#count")).to_have_text("2 labelled")
        assert stored(project) == ["O O O O B-LOC O O O O"] * 2


def test_only_its_own_page_may_write(tmp_path, save):
    project = open_project(tmp_path / "m", save(VISITS), ["LOC"])
    app = create_app(LiveModel(tmp_path / "m"), "correct-horse", 2**20, project)
    client = TestClient(app, base_url="http://127.0.0.1:9090")
    assert {client.get(path).status_code for path in ("/", "/static/main.js", "/page/download/test.csv")} == {401}
    client.auth = "anyone", "correct-horse"

    def status(path, origin):
        return client.post(path, json={"annotator": "Ama"}, headers={"Origin": origin}).status_code

    assert status("/page/next", "http://127.0.0.1:9090") == 200
    assert {status("/page/next", origin) for origin in ("https://example.org", "null", "http://127.0.0.1:80")} == {403}
    assert status("/learn", "http://127.0.0.1:9090") == 403
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    assert {client.get(path).status_code for path in ("/docs", "/static/..%2fpage.py")} == {404}
