"""`AutoModel` loads a model even when transformers was imported before knowgraft."""

from helpers import forked


def test_auto_model_imported_before_knowgraft_loads_the_model(kind_model):
    code = (
        "import sys\n"
        "from transformers import AutoModel\n"
        "import knowgraft\n"
        "print(type(AutoModel.from_pretrained(sys.argv[1])).__name__)"
    )
    assert forked(code, kind_model).strip() == "KnowgraftModel"
