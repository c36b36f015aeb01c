"""The GT fields of VCF records, parsed without a Python object for each."""

from biowarp.compute.arrays import Bytes, Int16s, Int32s, Int64s
from biowarp.compute.jit import kernel
from biowarp.inference.pedigrees.markers import MOST_ALLELES

PARSED, WRONG_COLUMNS, MALFORMED, NO_SUCH_ALLELE, POLYPLOID = range(5)

_TAB, _NEWLINE, _COLON, _DOT, _SLASH, _BAR, _ZERO, _NINE = b"\t\n:./|09"


@kernel
def parse_calls(text: Bytes, alleles: Int32s, persons: Int32s, calls: Int16s, place: Int64s) -> int:
    """`text` is the records' sample columns, with a newline after each record's.

    `persons` gives each column its person, or -1 to pass it over, as a record with 0 `alleles` is.
    On a failure, `place` gets its record and column.
    """
    at = 0
    for record in range(len(alleles)):
        place[0] = record
        for column in range(len(persons)):
            place[1] = column
            if persons[column] >= 0 and alleles[record] > 0:
                if text[at] == _SLASH or text[at] == _BAR:  # VCF 4.4 may mark the first phase
                    at += 1
                low = high = copies = 0
                while True:
                    allele = 0
                    if _ZERO <= text[at] <= _NINE:
                        while _ZERO <= text[at] <= _NINE:
                            allele = 10 * allele + text[at] - _ZERO
                            at += 1
                            if allele >= alleles[record]:
                                return NO_SUCH_ALLELE
                        allele = min(allele + 1, MOST_ALLELES)
                    elif text[at] == _DOT:
                        at += 1
                    else:
                        return MALFORMED
                    low, high = min(high, allele), max(high, allele)
                    copies += 1
                    if text[at] != _SLASH and text[at] != _BAR:
                        break
                    at += 1
                if copies > 2:
                    return POLYPLOID
                if text[at] != _TAB and text[at] != _NEWLINE and text[at] != _COLON:
                    return MALFORMED
                calls[record, persons[column]] = high * (high + 1) // 2 + low
            while text[at] != _TAB and text[at] != _NEWLINE:
                at += 1
            if (text[at] == _NEWLINE) != (column == len(persons) - 1):
                return WRONG_COLUMNS
            at += 1
    return PARSED
