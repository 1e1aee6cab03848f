"""An attack on the screen: the worst run, the schedules that came nearest, and how to repeat it."""

from shmcons.render.terminal import say, table
from shmcons.tools.attack.finding import Finding


def show(finding: Finding) -> None:
    measure = finding.maximise.replace("_", " ")
    if failure := finding.violation or finding.incomplete:
        say(f"Under {finding.schedule}, {failure}", "bold red")
    else:
        say(f"Worst {measure} found: {finding.worst:,}, against {finding.lockstep:,} in lock-step", "bold")
    runs = "1 run" if finding.runs == 1 else f"{finding.runs:,} runs"
    say(f"{finding.protocol}, n = {finding.procs:,}; {runs} in {finding.seconds:,.1f} s, seed {finding.seed}")
    table(("schedule", measure), ((each["schedule"], each["worst"]) for each in finding.ranking))
    say()
    say("To repeat it:")
    say(f"  {finding.command}")
    if finding.unfinished:
        say("Time ran out during a long run, which may be worse:", "yellow")
        say(f"  {finding.unfinished}")
