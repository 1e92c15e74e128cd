"""Draws the two plots as SVG."""
import csv
import math
from xml.sax.saxutils import escape

from . import rows
from .peers import Failure

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 820, 430, 64, 790, 84, 374
BLUE, ORANGE, GREEN, GREY = "#0b62b0", "#d9590b", "#20855a", "#777777"


class Chart:
    """A frame with linear axes; the y axis starts at 0."""

    def __init__(self, title, x_label, x_ticks, y_label, y_most):
        self.x_range = (min(x_ticks), max(max(x_ticks), min(x_ticks) + 1e-9))
        y_ticks = ticks(y_most * 1.05)
        self.y_top = y_ticks[-1]
        self.legend_x = LEFT
        self.parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>']
        self.text(LEFT, 26, title, "start", size=16)
        self.text((LEFT + RIGHT) / 2, HEIGHT - 14, x_label)
        self.parts.append(f'<text transform="translate(18 {(TOP + BOTTOM) / 2}) rotate(-90)" text-anchor="middle" '
                          f'font-size="12">{escape(y_label)}</text>')
        for y in y_ticks:
            self.line([(LEFT, self.y(y)), (RIGHT, self.y(y))], "#e2e2e2" if y else "black", 1)
            self.text(LEFT - 8, self.y(y) + 4, f"{y:g}", "end")
        for x, label in x_ticks.items():
            self.line([(self.x(x), BOTTOM), (self.x(x), BOTTOM + 5)], "black", 1)
            self.text(self.x(x), BOTTOM + 19, label)

    def x(self, value):
        low, high = self.x_range
        return LEFT + (RIGHT - LEFT) * (value - low) / (high - low)

    def y(self, value):
        return BOTTOM - (BOTTOM - TOP) * value / self.y_top

    def text(self, x, y, words, anchor="middle", size=12):
        self.parts.append(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">'
                          f'{escape(words)}</text>')

    def line(self, points, colour, width, dashed=False):
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        dashes = ' stroke-dasharray="5 4"' if dashed else ""
        self.parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
                          f'stroke-linejoin="round"{dashes}/>')

    def series(self, points, colour, label=None, dashed=False):
        if not points:
            return
        self.line([(self.x(x), self.y(y)) for x, y in points], colour, 2, dashed)
        if label:
            self.line([(self.legend_x, 52), (self.legend_x + 22, 52)], colour, 2, dashed)
            self.text(self.legend_x + 28, 56, label, "start")
            self.legend_x += 44 + 6.2 * len(label)

    def save(self, path):
        path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
                        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">\n' + "\n".join(self.parts)
                        + "\n</svg>\n")


def ticks(most):
    """Round values from 0 to `most` or just beyond."""
    most = most or 1
    power = 10 ** math.floor(math.log10(most / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if most / (power * factor) <= 8)
    return [index * step for index in range(math.ceil(most / step) + 1)]


def speed_up(path, results, heats):
    def curve(case, tuned, bare=False):
        chosen = [(heat, results.best(heat, tuned)) for heat in heats if heat.case == case]
        points = [(math.log2(heat.size), results.ceiling(heat, setup, results.worse(heat, setup)) if bare
                   else results.ratio(heat, setup)) for heat, setup in chosen if setup]
        return sorted(point for point in points if point[1])

    heats = [heat for heat in heats if heat.ranks == 2 and heat.sides[:2] == ("mpi", "comm")]
    tuned = any(setup.tuned for setup in results.setups)
    curves = [(curve("latency", False), BLUE, "ping-pong", False),
              (curve("latency", True), BLUE, "over tuned", True),
              (curve("allreduce", False), ORANGE, "allreduce", False),
              (curve("allreduce", True), ORANGE, "over tuned", True),
              (curve("latency", tuned, True), GREEN, "bare ping-pong loop" + ", over tuned" * tuned, tuned)]
    points = [point for values, *_ in curves for point in values]
    low, high = math.floor(min(points)[0]), math.ceil(max(points)[0])
    marks = {power: rows.size_text(1 << power) for power in (*range(low, high - 1, 3), high)}
    chart = Chart("libcomm's speed-up over the best MPI, two ranks on one node", "message size", marks,
                  "times as fast", max(1, *(y for _, y in points)))
    chart.line([(LEFT, chart.y(1)), (RIGHT, chart.y(1))], GREY, 1.5)
    for values in curves:
        chart.series(*values)
    chart.save(path)


def read_timeline(source):
    """What `bench/links --timeline` writes, as samples of (seconds, MiB/s, library, event)."""
    with open(source, newline="") as file:
        lines = csv.DictReader(file)
        try:
            samples = [(float(line["seconds"]), float(line["mib_per_second"]), line["library"], line["event"])
                       for line in lines]
        except (KeyError, TypeError, ValueError):
            raise Failure(f"{source}, line {lines.line_num}: expected library,seconds,mib_per_second,event") from None
    if not samples:
        raise Failure(f"{source} has no samples")
    return samples


def throughput(path, samples):
    chart = Chart("Throughput between two hosts on two links, as one of them changes", "seconds",
                  {second: f"{second:g}" for second in ticks(max(samples)[0])}, "MiB/s",
                  max(rate for _, rate, *_ in samples))
    for second, event in sorted({(second, event) for second, *_, event in samples if event}):
        chart.line([(chart.x(second), TOP - 18), (chart.x(second), BOTTOM)], GREY, 1, dashed=True)
        chart.text(chart.x(second) + 5, TOP - 7, event, "start")
    for library, colour, label in (("comm", BLUE, "libcomm"), ("mpi", ORANGE, "Open MPI")):
        chart.series([(second, rate) for second, rate, whose, _ in samples if whose == library], colour, label)
    chart.save(path)
