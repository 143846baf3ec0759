"""The page in headless Chromium. Each test also fails on a console error or a request."""

import json
import re
import shutil
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import cptm_rs as cptm
from cptm_rs import validation
from tests.support.left_right import fit_left_right_model
from tests.support.synthetic import make_synthetic_corpus

MARKUP = ["<b>Bold</b>", "</script><!--", "'\"><img src=x>", "$a$ &amp; %{x}", "2012", "__proto__"]


class ReportPage:
    def __init__(self, driver, directory):
        self.driver, self._path = driver, directory / "report.html"

    def open(self, model, width=1200, **options):
        cptm.write_report(model, self._path, **options)
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.get(self._path.as_uri())
        self.wait_for_view("summary")

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def get_texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
        )
        return self.driver.execute_script(script, selector)

    def wait_until(self, condition):
        WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def wait_for_view(self, view):
        self.wait_until(lambda: self.get_texts(f"main[aria-busy=false] #view-{view}:not([hidden])"))

    def open_view(self, fragment):
        script = """
            if (location.hash === `#${arguments[0]}`) return;
            document.querySelector("main").ariaBusy = "true";
            location.hash = arguments[0];
        """
        self.driver.execute_script(script, fragment)
        self.wait_for_view(re.match(r"\w+", fragment)[0])

    def press_enter(self, selector):
        self.find_element(selector).send_keys(Keys.ENTER)

    def get_focused_text(self):
        return self.driver.switch_to.active_element.text

    def read_quotations(self, selector):
        """Open a word's dialog by keyboard, close it, and return its paragraphs and marks."""
        word = self.find_element(selector)
        word.send_keys(Keys.ENTER)
        self.wait_until(self.find_element("dialog").is_displayed)
        content = self.get_texts("dialog p"), self.get_texts("dialog mark")
        self.driver.switch_to.active_element.send_keys(Keys.ESCAPE)
        self.wait_until(lambda: self.driver.switch_to.active_element == word)
        return content

    def search(self, query, heading):
        self.find_element("#query").clear()
        self.find_element("#query").send_keys(query, Keys.ENTER)
        self.wait_until(lambda: self.get_texts("#view-search h2") == [f"Search: {heading}"])

    def visit_every_view(self):
        """Check that each view but the search draws its charts and fits the screen's width."""
        ids = self.driver.execute_script(
            "return [...document.querySelectorAll('section')].map(e => e.id)"
        )
        views = [name.removeprefix("view-") for name in ids if name != "view-search"]
        for view in views:
            self.open_view(view)
            assert not self.get_texts(
                f"#view-{view} .card:not([hidden]) figure:not(:has(.main-svg))"
            )
            overflow = "return document.documentElement.scrollWidth - innerWidth"
            assert self.driver.execute_script(overflow) <= 0, view
        return views


@pytest.fixture(scope="module")
def driver():
    browser, executable = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and executable):
        pytest.skip("needs chromium and chromedriver (Debian: chromium, chromium-driver)")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    # Chromium's sandbox does not start as root, as in a container.
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-component-update"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(executable)) as chromium:
        yield chromium


@pytest.fixture
def page(driver, tmp_path):
    driver.get("about:blank")
    driver.get_log("performance")
    yield ReportPage(driver, tmp_path)
    assert driver.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    urls = {r["request"]["url"] for r in requests if r["documentURL"].startswith("file:")}
    assert {url for url in urls if not url.startswith("data:")} == {
        (tmp_path / "report.html").as_uri()
    }


@pytest.fixture(scope="module")
def corpus(sample_corpus):
    return sample_corpus


@pytest.fixture(scope="module")
def model(corpus):
    return cptm.CPT(5).fit(corpus).set_labels({2: "Named"})


def test_keyboard_sorts_topics_and_opens_topic_view(page, model, corpus):
    page.open(model, corpus=corpus)
    page.press_enter("nav a[href='#overview']")
    page.wait_for_view("overview")

    def get_topic_order():
        return list(map(int, page.get_texts("#topics td:first-child")))

    by_coherence = validation.coherence(model, corpus).table.sort("npmi", descending=True)
    assert get_topic_order() == by_coherence["topic"].to_list()
    disagreement = model.contested().sort("partisanship")["topic"].to_list()
    for expected in (disagreement[::-1], disagreement):
        page.find_element("#topics th:last-child button").send_keys(Keys.ENTER)
        assert get_topic_order() == expected

    page.find_element("#topics th:nth-child(3) button").send_keys(Keys.ENTER)
    assert get_topic_order() == model.topics().sort("share", descending=True)["topic"].to_list()

    page.find_element("#topics a[href='#topic=2']").send_keys(Keys.ENTER)
    page.wait_until(lambda: page.driver.switch_to.active_element.text == "Topic 2 · Named")
    page.find_element("#relevance").send_keys(Keys.END)
    page.wait_for_view("topic")
    assert page.get_texts("#words .word") == model.topics(15)["words"][2].to_list()
    assert page.get_texts("#topic-opinions .word") == model.opinions(2, long=True)["word"].to_list()
    frames = model.frames(2, long=True).sort("perspective", -pl.col("z"))
    cells = frames.select("word", "count", "speakers").cast(pl.String).to_numpy().ravel().tolist()
    assert page.get_texts("#topic-frames td") == cells
    paragraphs, marks = page.read_quotations("#topic-frames .word")
    assert f"{frames['count'][0]} uses · {frames['speakers'][0]} speakers" in paragraphs[0]
    assert [mark.lower() for mark in marks] == [frames["word"][0]] * 3
    assert len(page.get_texts("[data-card=attention] .point")) == len(model.perspectives_)
    assert page.get_texts("[data-topic-chart=timeline] .legendtext")[0] == "all"
    Select(page.find_element("[data-topic-chart=timeline] select")).select_by_index(2)
    assert page.get_texts("[data-topic-chart=timeline] .legendtext") == [
        "all",
        model.perspectives_[1],
    ]
    Select(page.find_element("#perspective-select")).select_by_value(model.perspectives_[1])
    page.wait_until(
        lambda: set(page.get_texts("#passages strong")) == {f"{model.perspectives_[1]} ·"}
    )
    assert page.get_texts("#passages mark.topic-word")

    page.find_element("#next-topic").send_keys(Keys.ENTER)
    page.wait_until(lambda: page.get_texts("#view-topic h2")[0].startswith("Topic 3"))
    page.driver.back()
    page.wait_until(lambda: page.get_texts("#view-topic h2") == ["Topic 2 · Named"])


def test_relevance_slider_ranks_by_frequency_or_exclusivity(page):
    documents = [["shared"] * 12 + [f"own{row % 2}"] * 8 for row in range(80)]
    page.open(cptm.LDA(2, doc_topic_prior=0.01).fit(cptm.Corpus.from_tokens(documents)))
    page.open_view("topic")
    for key, first in [(Keys.END, "shared"), (Keys.HOME, "own")]:
        page.find_element("#relevance").send_keys(key)
        assert page.get_texts("#words .word")[0].startswith(first)
    assert "made without the corpus" in page.read_quotations("#words .word")[0][1]


def test_summary_links_open_their_evidence(page, model):
    page.open(model, formula="party")
    script = "return [...document.querySelectorAll('.findings a')].map(link => link.hash.slice(1))"
    fragments = page.driver.execute_script(script)
    assert {"frames", "effects"} <= {fragment.rpartition("card=")[2] for fragment in fragments}
    for fragment in dict.fromkeys(fragments):
        page.open_view(fragment)
        if "card=" in fragment:
            assert page.get_texts(
                f"section:not([hidden]) [data-card={fragment.rpartition('=')[2]}] h3:focus"
            )


def test_term_bars_are_proportional_to_scores(page, model):
    page.open(model)
    page.open_view("topic=1")
    script = (
        "return [...document.querySelectorAll('#topic-frames .term')]"
        ".map(e => parseFloat(e.style.getPropertyValue('--value')))"
    )
    scores = model.frames(1, long=True)["z"].sort().to_numpy()
    np.testing.assert_allclose(
        sorted(page.driver.execute_script(script)), 100 * scores / scores[-1], atol=0.1
    )


def test_party_and_member_views_work_by_keyboard_on_a_phone(page):
    model = fit_left_right_model([0.8, -0.8, 0])[0]
    page.open(model, width=360, colors={"P001": "red"}, formula="party")
    assert {"party", "members", "member", "positions", "effects"} <= set(page.visit_every_view())
    assert page.get_texts("#view-positions .card:first-child .ytick")[:3] == [
        "P001",
        "P002",
        "P000",
    ]
    page.open_view("party=P000")
    page.press_enter("#next-party")
    page.wait_until(lambda: page.get_texts("#party-position .legendtext") == ["P001"])
    line = page.find_element("#party-position .trace:last-child .js-line")
    assert line.value_of_css_property("stroke") == "rgb(255, 0, 0)"
    assert set(page.get_texts("#party-members .perspective")) == {"P001"}

    page.open_view("members")
    page.find_element("#member-query").send_keys("p002 X1")
    members = model.positions(by="speaker", n_resamples=0).filter(
        pl.col("speaker").str.starts_with("s2x1")
    )
    page.press_enter("#member-list th:nth-child(3) button")
    name, score = members.sort("left_right").select("speaker", "left_right").row(-1)
    assert (
        page.get_texts("#member-list td:first-child")
        == members.sort("left_right", descending=True)["speaker"].to_list()
    )
    page.press_enter("#member-list a")
    page.wait_until(lambda: page.get_focused_text() == name)
    assert page.get_texts("#member-scores dd")[0][1:].startswith(f"{abs(score):.2f} (")


def test_search_results_match_api(page, model):
    page.open(model)
    for query, heading in [("Hospitals", "hospital"), ("school, bus", "school + bus")]:
        page.search(query, heading)
        lists = [words for words in model.opinions(query=query)["words"] if len(words)]
        for index, words in enumerate(lists, 1):
            actual = page.get_texts(f"#search-opinions table:nth-child({index}) .term")
            assert actual[:1] == words.head(1).to_list()
            assert len(set(actual) ^ set(words)) <= 1
        assert page.get_texts("#search-opinions .term")
    page.search("hospitl", "hospitl")
    assert "hospital" in page.get_texts("#search-status a")
    assert not page.find_element("#search-results").is_displayed()


def test_markup_in_user_text_is_displayed_literally(page):
    rng, rows = np.random.default_rng(0), range(60)
    nouns = [[f"{MARKUP[i]}{row % 2}" for i in rng.integers(6, size=12)] for row in rows]
    parties = [MARKUP[row // 10] for row in rows]
    metadata = pl.DataFrame({"speaker": [f"<i>{row % 7}" for row in rows]})
    corpus = cptm.Corpus.from_tokens(
        nouns, [[f"{p}!"] * 5 for p in parties], parties, metadata=metadata
    )
    model = cptm.CPT(2).fit(corpus).set_labels(MARKUP[:2])
    page.open(model, corpus=corpus, title=MARKUP[2], formula="perspective")
    assert {"party", "member", "effects"} <= set(page.visit_every_view())
    assert page.get_texts("#view-member h2")[0].startswith("<i>")
    for party in MARKUP:
        page.open_view(f"party={quote(party)}")
        assert page.get_texts("#view-party h2") == [party]
    page.open_view("topic")
    assert page.read_quotations("#words .word")[1][0] == page.get_texts("#words .word")[0]
    page.search(f"{MARKUP[2]}0", f"{MARKUP[2]}0")
    assert page.get_texts("h1") == [MARKUP[2]]
    for names in (
        "#topic-opinions .perspective",
        "#search-opinions .perspective",
        "[data-card=attention] .ytick",
        ".annotation-text",
    ):
        assert sorted(page.get_texts(names)) == sorted(MARKUP)
    assert any(MARKUP[1] in passage for passage in page.get_texts("#passages p"))
    assert not page.get_texts("b, i, img, .ytick tspan")


def test_validation_view_plots_every_result_kind(page, model, corpus, sample_csv, tmp_path):
    speeches = pl.read_csv(sample_csv)
    experts = pl.DataFrame({"party": model.perspectives_}).with_row_index("lrgen")
    sheet = validation.intrusion_sheet(model)
    edited = speeches.with_columns(pl.col("text") + " Thank you.")
    validation.opinions(model, edited).save(tmp_path / "opinions.json")
    results = [
        tmp_path / "opinions.json",
        validation.fit(model, corpus, n_chains=2),
        validation.coherence(model, corpus),
        validation.topics(model, speeches.with_columns(code="party"), n_repeats=2),
        validation.positions(model, experts, n_permutations=99),
        validation.select_k(corpus, [2, 5]),
        validation.stability(model, corpus, n_repeats=2),
        validation.intrusion(model, sheet.with_columns(intruder=pl.lit("1"))),
    ]
    page.open(model, width=360, validation=results)
    assert "Coherence" in page.get_texts("#topics th")
    page.visit_every_view()
    assert not page.get_texts("#view-validation .card:not(:has(.main-svg))")
    assert len(page.get_texts("#view-validation .card")) == len(results)


@pytest.mark.parametrize("n_parties", [2, 60])
def test_narrow_screen_has_no_overflow_or_overlapping_labels(page, n_parties):
    corpus = make_synthetic_corpus(
        0, n_parties=n_parties, n_topics=3, smallest=20, largest=25
    ).corpus
    # Without shrinkage the map is the PCA, which has a second dimension even for parties on a line.
    page.open(cptm.CPT(3, max_iter=20, shrink=False).fit(corpus), width=360, corpus=corpus)
    page.visit_every_view()
    assert len(page.get_texts("[data-card=attention] .ytick")) == n_parties
    page.open_view("positions")
    boxes = page.driver.execute_script(
        "return [...document.querySelectorAll('.annotation-text')]"
        ".map(e => e.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
    )
    assert len(boxes) == (60 if n_parties == 60 else 0)
    for index, (left, top, right, bottom) in enumerate(boxes):
        for other in boxes[:index]:
            assert min(right - other[0], other[2] - left, bottom - other[1], other[3] - top) < 3


@pytest.mark.parametrize("kind", ["lda", "matrix", "one party", "phrases", "paper"])
def test_every_view_renders_for_each_model_kind(page, corpus, kind):
    if kind == "one party":
        corpus = cptm.Corpus.read(corpus, where=[f"party={corpus.perspectives[0]}"])
    model = {
        "lda": cptm.LDA(4),
        "matrix": cptm.LDA(30),
        "one party": cptm.CPT(1),
        "phrases": cptm.CPT(3, chunks="<ADJ>*<NOUN>+", opinion_tags="VERB"),
        "paper": cptm.CPT(3, preset="paper", drop_frequent=0, drop_widespread=0),
    }[kind].fit(np.eye(4) * 2 if kind == "matrix" else corpus)
    page.open(model, corpus=None if kind == "matrix" else corpus)
    page.visit_every_view()
    assert ("Positions" in page.get_texts("nav a")) == (kind in ("phrases", "paper"))
    page.search(model.vocabulary_[0], model.vocabulary_[0])
    assert page.get_texts("#search-topics a")


def test_dutch_report_is_under_15_mb_and_search_matches_api(data, page, tmp_path):
    speeches = data / "nl_tweede_kamer/speeches.parquet"
    dutch = cptm.Corpus.read(
        speeches, perspective="party", merge_by="debate_id", where=["party!=other"]
    )
    model = cptm.CPT(100).fit(dutch)
    page.open(model, corpus=dutch)
    assert (tmp_path / "report.html").stat().st_size < 15e6
    page.search("migratie", "migratie")
    script = (
        "return searchIndex.rankOpinions(searchIndex.computeMixture(arguments[0]), "
        "data.perspectives, 10)"
    )
    vocabulary, shared, total = model.vocabulary_, 0, 0
    for index in np.geomspace(1, len(vocabulary) - 1, 50).astype(int).tolist():
        exact = set(
            model.opinions(query=vocabulary[index], long=True).select("perspective", "word").rows()
        )
        actual = {
            (term["perspective"], term["word"])
            for term in page.driver.execute_script(script, [index])
        }
        shared, total = shared + len(actual & exact), total + max(len(actual), len(exact))
    print(f"The page and the API share {shared / total:.1%} of their words.")
    assert shared / total > 0.97
