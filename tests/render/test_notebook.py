import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT


@pytest.mark.slow
@pytest.mark.slow
def test_the_notebook_runs_and_its_results_display_themselves(tmp_path, monkeypatch):
    for variable in "IPYTHONDIR", "JUPYTER_DATA_DIR":  # so that the kernel is this Python, as it comes
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}
    for cell, text in {
        "broken": '<iframe title="Violated: mutual exclusion is broken',
        "mended": "Holds for 2 processes",
        "torn": '<iframe title="Violated: holds is false for the results (None, (7, 0))',
        "real": '<iframe title="Fenced held: 2 of 2',
        "trap": '<iframe title="Agreed on',
    }.items():
        assert text in outputs[cell][-1].data["text/html"]
    assert outputs["fences"][0].text == "port.store(self.turn[0], 1 - seat)\n"
    assert "".join(each.text for each in outputs["odds"]).split() == [
        "strong",
        "0.5",
        "value-oblivious",
        "0.75",
    ]
