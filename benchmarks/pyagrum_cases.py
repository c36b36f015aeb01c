"""Time pyAgrum on cases, for infer_batches.py. This runs in whichever Python has pyAgrum."""

import json
import sys
import time

import pyagrum


def marginals(network, engine, evidence: dict[str, int]) -> dict[str, list[float]]:
    engine.setEvidence(evidence)
    engine.makeInference()
    return {name: engine.posterior(name).tolist() for name in network.names() - evidence.keys()}


def new_engine(network):
    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    return engine


def main() -> None:
    """Reads the cases from stdin. Keeping one engine and making one a case are both timed."""
    pyagrum.setNumberOfThreads(1)
    network, cases = pyagrum.loadBN(sys.argv[1]), json.load(sys.stdin)
    kept, times = new_engine(network), []
    for engine_for in (lambda: kept, lambda: new_engine(network)):
        started = time.perf_counter()
        answers = [marginals(network, engine_for(), evidence) for evidence in cases]
        times.append(time.perf_counter() - started)
    json.dump({"seconds": min(times) / len(cases), "answers": answers}, sys.stdout)


if __name__ == "__main__":
    main()
