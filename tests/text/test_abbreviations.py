"""Finding a text's abbreviations, and spelling them out."""

from knowgraft.text.abbreviations import Abbreviations


def test_definitions_come_in_either_order():
    text = "Wilson disease (WD); CF (cystic fibrosis); a rise (see below); weird dogs (WD)"
    definitions = Abbreviations(text).definitions.values()
    found = {short_form: text[slice(*long_form)] for short_form, _, long_form in definitions}
    assert found == {"WD": "Wilson disease", "CF": "cystic fibrosis"}


def test_a_use_follows_the_nearest_earlier_definition():
    text = "WD. Wilson disease (WD), WD; WD (watery diarrhoea), WD; weird dogs [WD], WD"
    abbreviations = Abbreviations(text)
    uses = abbreviations.uses["WD"]
    expected = 3 * ["Wilson disease"] + 2 * ["watery diarrhoea"] + 2 * ["weird dogs"]
    assert [text[slice(*abbreviations.long_forms[use])] for use in uses] == expected
    assert [abbreviations.expand("WD", start) for start, _ in uses] == expected


def test_a_plural_defines_its_singular():
    text = "Red cells (RCs): one RC, two RCs, no RCX."
    assert [text[slice(*use)] for use in Abbreviations(text).long_forms] == ["RCs", "RC", "RCs"]


def test_the_longest_short_form_is_spelt_out():
    abbreviations = Abbreviations("Myotonic dystrophy (MD), and major disease of kidney (MD-K).")
    assert abbreviations.expand("MD or MD-K") == "Myotonic dystrophy or major disease of kidney"
