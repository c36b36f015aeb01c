"""Read XMLBIF 0.3."""

from biowarp.files.xml_tree import Element
from biowarp.inference.formats.draft import Draft
from biowarp.inference.formats.xml_parts import listed_table, only

_CHANCE_TYPES = ("nature", "chance", "discrete")


def read_xmlbif(root: Element, draft: Draft) -> None:
    network = only(root, "NETWORK", draft, "the file")
    if old := network.all("probability"):
        raise draft.error(
            old[0].line,
            "<PROBABILITY> belongs to XMLBIF before 0.3, whose tables have another order; "
            "save the network as XMLBIF 0.3 or as BIF",
        )
    draft.name = next((name.text for name in network.all("name")), "")
    for variable in network.all("variable"):
        name = only(variable, "NAME", draft, "a variable").text
        kind = variable.attributes.get("type", "nature").lower()
        if kind not in _CHANCE_TYPES:
            raise draft.unsupported(variable.line, name, f"a {kind} node")
        draft.add_variable(name, [state.text for state in variable.all("outcome")], variable.line)
    for definition in network.all("definition"):
        name = only(definition, "FOR", draft, "a definition").text
        parents = [parent.text for parent in definition.all("given")]
        scope = draft.scope([*parents, name], definition.line)
        table = only(definition, "TABLE", draft, f"the definition of {name!r}")
        draft.add_table(listed_table(table, scope, draft))
