"""Reading published samples of each corpus format."""

import re

import polars as pl
import pytest

from cptm_rs import Corpus
from cptm_rs.errors import InputError
from tests.support.read_back import read_source


class TestRealSamples:
    def test_parlamint_text_gives_speakers_and_drop_counts(self, data):
        source = read_source(data / "formats/parlamint_txt")
        assert source.rows["party"][0] == "CON"
        assert source.rows.select("party", "speaker", "date").row(-1) == (
            "SP",
            "Laçin, Cem",
            "2019-05-16",
        )
        assert source.texts[-1].startswith("Voorzitter. Morgen is het precies")
        assert source.dropped == {"turns of the chair": 4, "speeches with metadata but no text": 1}

    def test_parlamint_conllu_tokens_match_file(self, data):
        path = next((data / "formats/parlamint_conllu").glob("*.conllu"))
        source = read_source(path, keep_chair=True)
        assert (source.rows["party"].to_list(), source.language) == (["LAB"], "en")
        expected = re.findall(r"(?m)^\d+\t(.*?)\t(.*?)\t(.*?)\t", path.read_text("utf-8"))
        assert source.tagged.select("word", "lemma", "upos").rows() == expected

    def test_parlamint_tei_tokens_match_file(self, data, caplog):
        path = next((data / "formats/parlamint_tei/2017").iterdir())
        source = read_source(path, keep_chair=True)
        assert (source.rows["party"].to_list(), source.language) == (["PvdA", "PvdD"], "nl")
        expected = re.findall(r"<(?:w|pc) .*?UPosTag=(\w+).*?>(.*?)<", path.read_text("utf-8"))
        assert source.tagged.select("upos", "word").rows() == expected
        combined = read_source(data / "formats/parlamint_tei")
        Corpus.read(data / "formats/parlamint_tei", where="lang=nl")
        assert "several languages" not in caplog.text
        Corpus.read(data / "formats/parlamint_tei", language="en")
        assert "several languages ('en', 'nl')" in caplog.text
        assert combined.dropped == {"turns of the chair": 2}
        assert combined.texts[1].startswith("1. What progress her Department")

    @pytest.mark.parametrize(("name", "word_count"), [("frog*", 162), ("sonar*", 97)])
    def test_folia_tokens_match_file(self, data, name, word_count):
        path = next((data / "formats/folia").glob(name))
        pattern = r'(?s)<w .*?<t>(.*?)</t>.*?<pos class="(.*?)"'
        expected = re.findall(pattern, path.read_text("utf-8"))
        tagged = read_source(path).tagged
        assert (tagged.height, read_source(path).language) == (word_count, "nl")
        assert tagged["word"].to_list() == [word for word, _ in expected]
        assert (tagged["upos"] == "NOUN").to_list() == [
            t.startswith("N(soort") for _, t in expected
        ]

    def test_politicalmashup_gives_speakers_and_text(self, data):
        directory = data / "formats/politicalmashup"
        source = read_source(directory, keep_chair=True)
        assert source.rows.select("speaker", "date").rows() == [("Jurgens", "2000-01-18")] * 4
        assert source.texts[0].endswith("ziekte;\nBoorsma, wegens verblijf buitenslands.")
        assert source.language == "nl"
        with pytest.raises(InputError, match="--keep-chair"):
            read_source(directory)

    def test_manifesto_project_gives_party_and_date_from_file_name(self, data):
        paths = sorted((data / "formats/manifesto_project").iterdir())
        source = read_source(paths)
        expected = pl.concat(pl.read_csv(path, infer_schema=False)["text"] for path in paths)
        assert source.texts.to_list() == expected.str.strip_chars().to_list()
        parties = source.rows.select("party", "date").unique().sort("party")
        assert parties.rows() == [("51902", "2015-05"), ("51903", "2015-05")]
