"""The race's choice of rows and peers, its verdicts and its plots, on made-up figures."""
import contextlib
import io
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from driver import measure, peers, plot, report, rows  # noqa: E402

SETUPS = [peers.Setup(name, None, name == "tuned") for name in ("slow", "quick", "tuned", "third")]
SLOW, QUICK = SETUPS[:2]
LARGE = rows.versus("latency", rows.MIB)


def turns_with(ratio, probes=(30, 30)):
    return [measure.Turn(probes, [100 * ratio, 100, 80, 50, 90])] * 5


def results_with(speed_ups, heats=(LARGE,)):
    results = measure.Results(SETUPS)
    for heat in heats:
        for setup, runs in zip(results.setups, speed_ups):
            for ratio in runs:
                results.add(heat, setup, turns_with(ratio))
    return results


class Race(unittest.TestCase):
    def test_judges_by_the_median_run_against_the_best_peer(self):
        judge = report.Report(results_with([[4], [9, 1.2, 1.15], [1.1]]))
        with contextlib.redirect_stdout(io.StringIO()) as shown:
            judge.show(rows.plan(["latency"], [rows.MIB]))
        self.assertRegex(shown.getvalue(), r"quick .* 2\.40 .* 1\.20 +1\.25 +MISSED.* tuned .* 1\.10 +1\.05 +met")
        self.assertIn("1 met, 1 missed", shown.getvalue())

    def test_the_worse_placement_counts_and_a_turn_that_moved_does_not(self):
        results = results_with([[4, 4, 4]])
        results.add(LARGE, SLOW, turns_with(0.9, (120, 130)))
        results.add(LARGE, SLOW, turns_with(0.1, (30, 130)) * 2)
        self.assertEqual(results.ratios(LARGE, SLOW), {"near": 4, "far": 0.9})
        self.assertEqual(results.ratio(LARGE, SLOW), 0.9)

    def test_tuning_that_hurts_does_not_lower_the_bar(self):
        self.assertIs(results_with([[4], [1.1], [3]]).best(LARGE, tuned=True), QUICK)

    def test_later_runs_keep_the_leaders_of_each_kind_and_every_headline_peer(self):
        other = rows.versus("bcast", 8)
        results = results_with([[4], [2], [9], [3]], (LARGE, other))
        self.assertEqual([measure.due(results, other, setup) for setup in SETUPS], [False, True, True, True])
        self.assertTrue(measure.due(results, LARGE, SLOW))

    def test_chosen_sizes_are_raced_once(self):
        self.assertEqual(rows.plan(["sweep", "barrier"], [64]).heats(),
                         [rows.versus("latency", 64), rows.versus("barrier", 8)])

    def test_a_failed_probe_misses_its_target(self):
        judge = report.Report(measure.Results([]))
        with contextlib.redirect_stdout(io.StringIO()):
            judge.checks(rows.CHECKS)
        self.assertEqual(list(judge.verdicts.values()), [False] * len(rows.CHECKS))

    def test_plots_are_well_formed(self):
        heats = rows.SECTIONS["sweep"][1]
        with tempfile.TemporaryDirectory() as name:
            source, picture = Path(name, "links.csv"), Path(name, "plot.svg")
            plot.speed_up(picture, results_with([[4], [2], [1]], heats), heats)
            self.assertIn("64 MiB", "".join(ElementTree.parse(picture).getroot().itertext()))
            header = "library,seconds,mib_per_second,event\n"
            source.write_text(header + "comm,0,280,\ncomm,1.5,57,<cut>\n")
            plot.throughput(picture, plot.read_timeline(source))
            self.assertIn("<cut>", "".join(ElementTree.parse(picture).getroot().itertext()))
            source.write_text(header + "comm,1,fast,\n")
            self.assertRaisesRegex(peers.Failure, "line 2", plot.read_timeline, source)


unittest.main()
