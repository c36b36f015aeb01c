"""Options spelled as BLAST spells them. Unchecked, `-outfmt=7` would name a file `utfmt=7`."""

import click

_OUR_SPELLING = {
    "outfmt": "--outfmt",
    "out": "-o",
    "evalue": "--evalue",
    "matrix": "--matrix",
    "gapopen": "--gap-open",
    "gapextend": "--gap-extend",
    "max_target_seqs": "--max-hits",
    "num_threads": "--threads",
    "max_hsps": "--max-hsps",
    "perc_identity": "--min-identity",
    "qcov_hsp_perc": "--query-cover",
    "query_gencode": "--genetic-code",
    "db_gencode": "--genetic-code",
    "dbsize": "--dbsize",
    "reward": "--reward",
    "penalty": "--penalty",
    "task": "--mode",
    "dust": "--mask",
    "seg": "--mask",
    "query": "the first argument, QUERIES",
    "db": "the second argument, TARGETS (FASTA, or a file from makedb)",
    "subject": "the second argument, TARGETS",
}


class CommandForBlastUsers(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours = {spelling for parameter in self.params for spelling in parameter.opts}
        for argument in args[: args.index("--")] if "--" in args else args:
            option = argument.partition("=")[0]
            instead = _OUR_SPELLING.get(option.lstrip("-").replace("-", "_"))
            if instead and option.startswith("-") and option not in ours:
                raise click.UsageError(f"in place of BLAST's {option}, use {instead}", ctx)
        return super().parse_args(ctx, args)
