"""Exports one model. Usage: export_model.py REQUEST.json, which actions/model/exporter.ts writes."""

import sys
from pathlib import Path

if __name__ == "__main__":
    from et_cm33_export.main import main

    sys.exit(main(Path(sys.argv[1])))
