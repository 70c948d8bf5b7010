"""What texts assert of their spans. All the sentences and their labels were written by a model.

A case marks each span as [words] if it is affirmed, or as [words|letters] with a letter for each
status: negated, uncertain, hypothetical, past (historical) and other person.
"""

import re
from pathlib import Path

import pytest

import knowgraft
from knowgraft.text.assertions import STATUSES

MARK = re.compile(r"\[([^\[\]|]+)(?:\|(\w+))?\]")

ENGLISH = """
No [leak|n] found in the [pump].
No [Java|n] needed, but [Python] is essential.
[Java|n] is not required for this role.
No experience with [Kubernetes|n] is necessary.
The [seal] was replaced and no [corrosion|n] was seen.
She denies [fever|n], [chills|n].
He has no [tremor|n], [nystagmus|n] or [spasticity|n].
No [scoliosis|n], [red patch] over the sacrum.
No [macrodactyly|n], slight [sandal gap], [long toes].
No [fever|n] and the [cough] is worse.
There was no [pain|n] after the [surgery].
No [pain|n] in the chest or [dyspnoea|n].
[Pneumonia|n] and [embolism|n] have been ruled out.
The [scan] ruled out [pneumonia|n].
She has [asthma], and [eczema|n] was not found.
The [test] for [HIV|n] was negative.
We haven't seen any [cracks|n].
A [leak|n] was not found today.
[Cough] (no [fever|n]) and [rash].
No change in her [seizures].
Not only [ataxia] but also [chorea].
[Gram-negative] [sepsis].
Normal [gait|n], [ataxia] of the arms.
Her [gait|n] is normal.
The [scan] was normal.
She was given normal [saline].
[Absent thumb] and [short fingers].
[Reflexes|n] are absent. [Numbness] in both feet.
A [pain|n]-free [knee].
Non-small cell [lung cancer].
No growth of E. [coli|n]. [Fever] persists.
no [fever|n]. [cough] since monday.
No [fever|n].[Cough] since Monday.
NO EVIDENCE OF [FRACTURE|n] OR [EFFUSION|n].
Possible [pneumonia|u]; [myopathy|u] unlikely.
A [fracture|u] cannot be ruled out.
No signs suggestive of [infection|n].
No [fever|n], probably a [cold|u].
?[Appendicitis|u]
[Appendicitis|u]? [Vomiting] since noon.
Can you mend the [leak]?
If she develops [fever|h] or [rash|h], she should stop the [drug].
Monitor for [obesity|h] and [scoliosis|h].
It may cause [drowsiness|h].
Her [asthma|p] was treated in 2019.
She was treated in 2019 for [asthma|p].
She had [asthma|p] and [eczema|p] in March 2010, and now has a [cough].
In 2019, the [seal|p] was replaced.
In 2019 he had [pneumonia|p] but today has a [rash].
She has [migraine] and had a [fracture|p] in 2015.
She has had [asthma] since March 2019.
The [seal] will be replaced in 2040.
We saw [asthma] in 2000 patients.
A man with a history of [asthma|p] and [gout|p] presents with [cough].
A 3-day history of [fever].
No history of [seizures|np].
She had [measles|p] as a child.
Her mother has [migraine|o] and had [seizures|o].
Her mother reports that she has [hives].
Her father has [gout|o] and she has [asthma].
She came with her mother because of [headaches].
Her sister, who has [epilepsy|o], has no [ataxia|no].
There is [deafness|o] in her maternal uncle.
No family history of [cancer|no].
She is the second child of healthy parents and has [microcephaly].
Mum is worried about [autism].
Her mother had [diabetes|o] but the baby has [hypoglycaemia].
[Breast cancer|o] (mother), [gout|o] (father).
I can't find my [card].
Inspected [bearing], no [damage|n], replaced [seal].
Checked for [leaks|h], none found.
You don't need to know [Java|n].
Contains [milk]. May contain [nuts|u].
She has [developmental delay] and is not yet [sitting|n].
Denies [fever|n], endorses [chills] and [nausea].
No [fever|n], + [cough], + [rash]
[Hearing|n] and [vision|n] are normal.
She was seen in May with [epilepsy].
[Fever] likely due to [infection|u].
No [fever|n] - [cough] persists.
No [complications|n], including [ptosis|n].
No [rash|n] on arms, [red patch], [long toes].
The daughter cells contain [actin].
"""

STRUCTURE = [
    "No history of:\n- [asthma|np]\n- [gout|np]",
    "Symptoms not present:\n[fever|n]\n[cough|n]\n\n[Rash] noted.",
    "**Family history:** [gout|o]\n**Exam:** [rash]",
    "Family history: none.\nShe has [ataxia].",
    "[Fever|n]: none\n[Cough]: yes\n[Rash|n] - no\n[Pain|u]: unknown",
    "[Fever|n]: no, [cough]: yes",
    "[Fever|n]: N\n[Cough]: Y",
    "[Fever|n]: no [Cough]: yes",
    "[Fever|n]? No. [Cough]? Yes.",
    "[Fever|n]\tNo\n[Cough]\tYes",
    "| [Fever|n] | no |\n| [Cough] | yes |",
    "[Chest]: no [wheeze|n]",
    "☐ [Fever|n]\n☒ [Cough]",
    "No [fever|n]\n[Cough] for days",
    "- no [fever|n]\n- [cough]",
    "On examination today there was no evidence of any recent\n[bleeding|n] or of\n[Crohn disease|n].",
    "She denies the following:\n- [fever|n]\n- [cough|n]\nShe has a [rash].",
    "[Tremor].\nFAMILY HISTORY\nFather: [chorea|o], [dementia|o]\nCardiac: [arrhythmia|o]\nPLAN\n[MRI|h] soon.",
    "FAMILY HISTORY\r\n\r\n[Gout|o].\r\n\r\nShe has [ataxia].",
    "Family history: [gout|o]. Also [asthma|o].\nEyes: [ptosis].",
    "Family history: [gout|o]. The patient has [asthma].",
    "Past medical history:\n1. [Asthma|p]\n2. [COPD|p]\n\nShe has a [rash].",
    "PAST MEDICAL HISTORY\n[COPD|p]\n[Gout|p]\nPROGRESS ON THE WARD\n[Fever].",
    "## Family history\n\n- [gout|o]\n\n- [asthma|o]\n\n## Today\n\n[Rash]",
    "Plan: [biopsy|h]; continue valproate for [epilepsy].",
    "Assessment and plan: [pneumonia].",
    "Differential: [neuropathy|u], [myopathy|u].",
    "<h2>Family history</h2><ul><li>[gout|o]</li><li>[asthma|o]</li></ul><h2>Now</h2><p>[Rash], <b>no</b>&nbsp;[fever|n]</p>",
    "<table><tr><td>[Fever|n]</td><td>No</td></tr><tr><td>[Cough]</td><td>Yes</td></tr></table>",
]

OTHER_LANGUAGES = {
    "es": """
        No presenta [fiebre|n], [tos|n] ni [disnea|n], pero sí [cefalea].
        Sin [fugas|n] en la [bomba].
        [Java|n] no es necesario.
        No [fiebre|n], [dolor abdominal].
        [Fiebre|n]: no
        [Marcha|n] normal.
        No se puede descartar [neumonía|u].
        Si aparece [fiebre|h], se suspenderá.
        Antecedentes de [asma|p].
        Su madre tiene [migraña|o].
        Su madre refiere que tiene [urticaria].
        Antecedentes familiares: [gota|o].
        No se requiere experiencia en [Java|n].
    """,
    "fr": """
        Il n’y a pas de [fièvre|n] ni de [toux|n], mais une [éruption].
        Aucune [fuite|n] dans la [pompe].
        [Java|n] n'est pas requis.
        La [fuite|n] n'a pas été retrouvée.
        [Fièvre|n] : non
        Pas de changement de la [douleur].
        Une [pneumonie|u] ne peut être exclue.
        Suspicion d'[embolie|u].
        Consulter en cas de [fièvre|h].
        Antécédents d'[asthme|p].
        Sa mère a une [migraine|o].
        Sa mère rapporte qu'elle a de l'[urticaire].
        Antecedents familiaux : [goutte|o].
        Il ne présente qu'une [toux].
        Il n'a plus de [fièvre|n].
    """,
    "de": """
        Kein [Fieber|n], [Husten|n] oder [Auswurf|n], aber [Kopfschmerzen].
        Kein Hinweis auf eine [Fraktur|n].
        Ein [Leck|n] wurde nicht gefunden.
        Eine [Pneumonie|n] konnte ausgeschlossen werden.
        [Fieber|n] besteht nicht.
        [Java|n] ist nicht erforderlich.
        [Fieber|n]: nein
        Unauffälliges [Gangbild|n].
        Nicht nur [Ataxie], sondern auch [Chorea].
        V.a. [Pneumonie|u].
        Eine [Embolie|u] kann nicht ausgeschlossen werden.
        Falls [Fieber|h] auftritt, bitte [Paracetamol] geben.
        Z.n. [Appendektomie|p], jetzt [Ileus].
        Die Mutter hat [Migräne|o].
        Die Mutter berichtet, dass sie [Urtikaria] hat.
        Familienanamnese: [Gicht|o].
        Die Patientin hat kein [Fieber|n] und klagt über [Husten].
        Die [Pumpe] startet nicht.
        Bei der Mutter besteht ein [Diabetes|o].
        Eine [Fraktur|n] ließ sich nicht nachweisen.
    """,
    "it": """
        Non ha [febbre|n] né [tosse|n], ma ha [cefalea].
        Nessuna [perdita|n] nella [pompa].
        [Java|n] non è richiesto.
        La [polmonite|n] è stata esclusa.
        [Febbre|n]: no
        [Andatura|n] normale.
        Non solo [atassia] ma anche [corea].
        Non si può escludere una [polmonite|u].
        Tornare in caso di [febbre|h].
        Pregresso [infarto|p].
        La madre soffre di [emicrania|o].
        La madre riferisce che ha l'[orticaria].
        Familiarità per [diabete|o].
        Assenza di [febbre|n], [tosse|n] e [dispnea|n].
    """,
    "nl": """
        Geen [koorts|n], [hoest|n] of [dyspneu|n], wel [hoofdpijn].
        Geen [lek|n] in de [pomp].
        [Java|n] is niet vereist.
        Een [pneumonie|n] werd uitgesloten.
        [Koorts|n]: nee
        Normaal [looppatroon|n].
        Niet alleen [ataxie] maar ook [chorea].
        Een [embolie|u] kan niet worden uitgesloten.
        Verdenking op [pneumonie|u].
        Bel als u [koorts|h] krijgt.
        [Astma|p] in de voorgeschiedenis.
        Haar moeder heeft [migraine|o].
        Haar moeder vertelt dat ze [netelroos] heeft.
        Familieanamnese: [jicht|o].
        Patiënt heeft geen [koorts|n] en klaagt over [hoest].
        De [pomp] start niet.
    """,
    "pt-BR": """
        Nega [febre|n], [tosse|n] ou [dispneia|n], mas tem [cefaleia].
        Nenhum [vazamento|n] na [bomba].
        Nao tem [febre|n].
        [Dor] no [peito].
        [Java|n] não é necessário.
        [Febre|n]: não
        [Marcha|n] normal.
        Não só [ataxia] mas também [coreia].
        Não se pode descartar [pneumonia|u].
        Retornar se houver [febre|h].
        Queixa-se de [dor].
        História de [asma|p].
        A mãe tem [enxaqueca|o].
        A mãe relata que ela tem [urticária].
        História familiar: [gota|o].
        Paciente sem [febre|n], com [tosse].
    """,
}
CASES = [("en", case) for case in STRUCTURE] + [
    (language, line.strip())
    for language, lines in {"en": ENGLISH, **OTHER_LANGUAGES}.items()
    for line in lines.strip().splitlines()
]
FURTHER_LANGUAGES = Path(__file__).with_name("assertion_cases.tsv").read_text("utf-8")
CASES += [tuple(line.split("\t")) for line in FURTHER_LANGUAGES.splitlines()]


def marked(case, language, cues=None):
    """Mark a case's spans afresh, with the statuses that they are given."""
    text, spans, done = "", [], 0
    for mark in MARK.finditer(case):
        text += case[done : mark.start()] + mark[1]
        spans.append((len(text) - len(mark[1]), len(text)))
        done = mark.end()
    results = iter(knowgraft.assertions(text + case[done:], spans, language, cues))

    def remark(mark):
        result = next(results)
        letters = "".join(
            letter for letter, name in zip("nuhpo", STATUSES, strict=True) if result[name]
        )
        return f"[{mark[1]}|{letters}]" if letters else f"[{mark[1]}]"

    return MARK.sub(remark, case)


@pytest.mark.parametrize(("language", "case"), CASES)
def test_spans_get_their_statuses(language, case):
    assert marked(case, language) == case


def test_an_answer_names_the_words_that_say_so():
    assert knowgraft.assertions("There is no sign of a leak.", [(22, 26)]) == [
        dict.fromkeys(STATUSES, False)
        | {
            "negated": True,
            "cues": [{"text": "no sign of", "start": 9, "end": 19, "status": "negated"}],
        }
    ]


@pytest.mark.parametrize(
    "case", ["[Dor] no [peito] e na [perna].", "There is no [pain|n] in the leg."]
)
@pytest.mark.parametrize("languages", ["en,pt", "pt,en"])
def test_each_text_is_read_in_the_likeliest_of_several_languages(case, languages):
    assert marked(case, languages) == case


def test_a_language_without_cues_gives_nulls():
    nulls = [dict.fromkeys(STATUSES) | {"cues": []}]
    assert knowgraft.assertions("Nincs láz.", [(6, 9)], "hu") == nulls
    assert knowgraft.assertions("Nincs láz, van köhögés.", [(6, 9)], "hu,en") == nulls
    assert marked("There is no [fever|n].", "hu,en") == "There is no [fever|n]."


def test_a_language_without_cues_is_noted_once(capsys):
    for _ in range(2):
        knowgraft.assertions("Dim twymyn.", [(4, 10)], "cy")
    assert capsys.readouterr().err.count("no cues for the language cy") == 1


@pytest.mark.parametrize("span", [(3, 99), (-1, 2), (5, 3), (3, 3)])
def test_a_span_outside_its_text_is_refused(span):
    with pytest.raises(knowgraft.KnowgraftError, match="is not inside its text"):
        knowgraft.assertions("No leak.", [span])


@pytest.mark.parametrize("spans", [(3, 7), [(3.0, 7)], [(1, 2, 3)], ["leak"]])
def test_a_span_must_be_two_whole_numbers(spans):
    with pytest.raises(knowgraft.KnowgraftError, match="two whole numbers"):
        knowgraft.assertions("No leak.", spans)


def test_a_cue_file_adds_cues_and_switches_them_off(tmp_path):
    path = tmp_path / "cues.ini"
    path.write_text("[en]\nnegated after = (is|was) nominal\nfalse cues = normal\n", "utf-8-sig")
    case = "[Vibration|n] was nominal. A normal [vector]. No [leak|n]."
    assert marked(case, "en", path) == case


def test_a_cue_file_brings_a_language_and_only_the_statuses_that_it_lists(tmp_path):
    path = tmp_path / "cues.ini"
    path.write_text(
        "[hu]\nnegated before = nincs\nends clause = de\n[zh]\nnegated before = 没有", "utf-8"
    )
    fever, cough = knowgraft.assertions(
        "Nincs láz de van köhögés", [(6, 9), (17, 24)], "hu", [path]
    )
    assert (fever["negated"], cough["negated"], cough["uncertain"]) == (True, False, None)
    assert marked("没有[发烧|n]。有[咳嗽]。", "zh", path) == "没有[发烧|n]。有[咳嗽]。"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("negated before = no", "line 1: not a line of a cue file"),
        ("[en]\nno, not", "line 2: not a line of a cue file"),
        ("[en]\nor = or\nor = nor", "line 3: this was given before"),
        ("[en]\nnegated befor = no", "Did you mean 'negated before'"),
        ("[English]\nnegated before = no", "Did you mean 'en'"),
        ("[en]\nnegated before = (no|not", "stray bracket"),
        ("[en]\nnegated before = no|not", "stray bracket"),
        ("[en]\nnegated before = no $signs", "unknown list"),
        ("[en]\nnegated before = " + "(a|b|c|d|e|f|g|h|i|j)" * 6, "over 100,000 phrases"),
    ],
)
def test_a_bad_cue_file_is_refused(tmp_path, content, message):
    path = tmp_path / "cues.ini"
    path.write_text(content)
    with pytest.raises(knowgraft.KnowgraftError, match=rf"cues\.ini.*{message}"):
        knowgraft.assertions("No leak.", [], cues=path)
