name: A problem, or a first run on a board
description: Tell us what happened on your board or CI machine. A run that worked is news too.
body:
  - type: textarea
    id: what
    attributes:
      label: What happened
      description: The command or workflow, what you expected, and what it printed.
    validations:
      required: true
  - type: textarea
    id: doctor
    attributes:
      label: The doctor's report
      description: >-
        On the machine that the board is attached to, run `et-cm33 doctor --board <board> --report`, and paste the
        `doctor.md` that it names. Tokens, addresses, user names and serial numbers are removed, but read it first.
    validations:
      required: true
  - type: textarea
    id: files
    attributes:
      label: et-cm33.yml and run.log
      description: If a run failed, `run.log` is in the output folder. Unlike the report, it may name your hosts.
      render: text
