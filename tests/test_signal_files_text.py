"""Text tables as people and spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from apperceive.support.signal_files import read_signal, write_signal

NAN = np.nan
CLEAN = "time,a,b\n0.0,1.5,-2.25\n0.25,0.5,3.0\n0.5,-4.0,0.125\n"
VALUES = [[1.5, -2.25], [0.5, 3.0], [-4.0, 0.125]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
NOISE = np.random.default_rng(0).normal(size=(60, 2))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "mesure é.CSV"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_signal(path, **options)

    return read


@pytest.fixture
def rewrite(read, tmp_path):
    def rewrite(text, suffix=".csv", **options):
        signal = read(text, **options)
        write_signal(tmp_path / f"out{suffix}", signal.samples, signal)
        return (tmp_path / f"out{suffix}").read_bytes()

    return rewrite


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Run 3, bench B\nGain,20\n\n" + CLEAN,
    "comments": "# made on Monday\n# " + CLEAN.replace("0.5,-4", "# pause\n0.5,-4"),
    "empty rows": CLEAN.replace("\n0.25", "\n\n,,\n0.25") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("3.0", "3.0,"),
    "no units": CLEAN.replace("b\n", "b\n-,-,-\n"),
    "total row": CLEAN + "Total,-2,0.875\n",
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_result_and_survives_writing(read, rewrite, text):
    for signal in (read(text), read(rewrite(text))):
        assert_array_equal(signal.samples, VALUES)
        assert (signal.sample_rate, signal.channel_names) == (4, ("a", "b"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode(),
        ("\ufeffRun 3\n\n" + EUROPEAN).replace("\n", "\r\n").encode(),
        b"t,U (\xb5V),note\n0.000,1.5,caf\xe9\n0.010,NaN,B007\n0.020,2.5,\n",
        b"Q,label,I\n1.0,a,2.0\n3.0,b,4.0\n",
        b"1.0+2.0i\n3.0-4.5i\n",
        b"1.5 2.5\n0.5 -1.0\n",
        ",".join(map(str, NOISE[:, 0])).encode() + b"\n",
    ],
)
def test_unchanged_samples_are_written_back_byte_for_byte(rewrite, text):
    assert rewrite(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1.5\n\n2.5\n3.5\n\n\n", [1.5, NAN, 2.5, 3.5]),
        ("1.5\r\r\n2.5\r\r\n3.5\r\r\n", [1.5, 2.5, 3.5]),
        ('x\n""\n1.5\nNA\n#N/A\nn/a\n2\n', [NAN, 1.5, NAN, NAN, NAN, 2]),
        ("NaN\n1.5\n2\n", [NAN, 1.5, 2]),
        ("a,b\n1,\n,\n\n3,4\n", [[1, NAN], [NAN, NAN], [3, 4]]),
        ("0,5\n-0,25\n3\n", [0.5, -0.25, 3]),
        ("a,b\n12,5\n3,25\n", [[12, 5], [3, 25]]),
        ("12,5\n3,-25\n7,4\n", [[12, 5], [3, -25], [7, 4]]),
        ("a;b\n1.234,5;2\n7,5;3\n", [[1234.5, 2], [7.5, 3]]),
        ("z\n1+2i\n3 - 4.5j\n(0.5+1e-3j)\n2\n-2I\n", [1 + 2j, 3 - 4.5j, 0.5 + 1e-3j, 2, -2j]),
        ("n;z\n0;1,5+2i\n1;3-4,5i\n", [1.5 + 2j, 3 - 4.5j]),
        ("100,200,300\n400,100,200\n", [[100, 200, 300], [400, 100, 200]]),
        ('Title\n""\nx\n1.5\n2\n', [1.5, 2]),
        ("sample\n3\n1\n2\n", [3, 1, 2]),
    ],
)
def test_gaps_and_numbers_are_read_as_meant(read, text, expected):
    assert_array_equal(read(text).samples, expected)


@pytest.mark.parametrize("header", ["I,Q", "i,q", "Re,Im", "REAL,imag", "rx1_I (V),rx1_Q (V)"])
def test_named_parts_join_into_a_complex_channel(read, header):
    text = f"{header}\n1,2\n3,-4\n"
    assert_array_equal(read(text).samples, [1 + 2j, 3 - 4j])
    assert read(text, iq=False).samples.shape == (2, 2)


def test_columns_choose_and_order_the_channels(read):
    assert_array_equal(read(CLEAN, columns="B, 1").samples, np.fliplr(VALUES))
    assert read(CLEAN, columns=["b", "a"], iq=True).samples[0] == -2.25 + 1.5j


@pytest.mark.parametrize(
    ("header", "spell", "rate"),
    [
        ("Time (s),x\n", lambda k: f"{k / 360:.3f}", 360),
        ("time,x\n", lambda k: f"{k / 360:.2f}", 360),
        ("t_ms,x\n", lambda k: 4 * k, 250),
        ("time,x\nms,mV\n", lambda k: k / 2, 2000),
        ("", lambda k: k / 100, 100),
        ("", lambda k: k + 1, None),
        ("timestamp,x\n", lambda k: 1_700_000_000_000 + 4 * k, None),
        ("position,x\n", lambda k: k / 10, None),
        ("# fs = 48 kHz\nn,x\n", lambda k: k, 48000),
        ("Gain,20\nwhen,x\n", lambda k: f"2024-05-01 10:00:{k / 50:06.3f}", 50),
        ("when,x\n", lambda k: f"05.03.2024 10:00:{k / 50:06.3f}", 50),
        ("timestamp,x\n", lambda k: 45356.5 + k / 86400, None),
        ("clock,x\n", lambda k: f"10:00:{k / 50:06.3f}", 50),
    ],
)
def test_a_time_is_never_a_channel_and_gives_the_rate_if_it_can(read, header, spell, rate):
    values = np.random.default_rng(0).normal(size=2000).round(4)
    signal = read(header + "".join(f"{spell(k)},{v}\n" for k, v in enumerate(values)))
    assert_allclose(signal.samples, values)
    assert signal.sample_rate == rate


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [None, ["a", "b"]])
def test_what_pandas_writes_is_read(read, index, names):
    assert_allclose(read(pd.DataFrame(NOISE, columns=names).to_csv(index=index)).samples, NOISE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("12,5\n3,25\n", "one number or two.*--decimal"),
        ("a\tb\n1,234\t5\n2,500\t6\n", "decimals or thousands.*--decimal"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "semicolons"),
        (CLEAN.replace("3.0", "3.o"), "'3.o' on line 3"),
        (CLEAN.replace("0.0", "about 0.0"), "'about 0.0' on line 2"),
        ("x\n#DIV/0!\n1.5\n2.5\n", "'#DIV/0!' on line 2"),
        ("1.5\n2.5\noops\n3.5\n", "'oops' on line 3"),
        ("a,b\n1 mV,2\n3 mV,4\n", "'1 mV' on line 2"),
        (CLEAN.replace("3.0", "inf"), "infinite"),
        (CLEAN.replace("3.0", "3.0,7"), "line 3 has 4 cells"),
        (CLEAN[:-7], "line 4 has 2 cells"),
        ("1 2 3\n4 6\n7 8 9\n0 1 2\n", "line 2 has 2 cells"),
        ("t,x\n0,1\n1,5\n2,2\n4,3\n5,1\n", "even steps.*--columns"),
        ("".join(f"{k**1.5},{k % 3}.5\n" for k in range(40)), "time or a channel.*--columns"),
        ("time,a\n", "no rows of numbers"),
        ("time\n0.1\n0.2\n", "no column of numbers"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"mesure é.CSV.*{message}"):
        read(text)


def test_the_named_option_settles_an_ambiguity(read):
    assert_array_equal(read("12,5\n3,25\n", decimal=",").samples, [12.5, 3.25])
    assert_array_equal(read("12,5\n3,25\n", decimal=".").samples, [[12, 5], [3, 25]])
    assert read("a\tb\n1,234\t5\n2,500\t6\n", decimal=".").samples[0, 0] == 1234
    assert read("t,x\n0,1\n1,5\n2,2\n4,3\n5,1\n", columns="x").sample_rate is None


def test_copied_text_is_not_a_formula(rewrite):
    written = rewrite("=title\nt,@x,note\n-0.5,1.0,=1+1\n0.0,2.0,-cmd\n0.5,-3.0,ok\n")
    assert written == b"'=title\nt,'@x,note\n-0.5,1.0,'=1+1\n0.0,2.0,'-cmd\n0.5,-3.0,ok\n"


def test_a_tsv_file_gets_tabs(rewrite):
    assert rewrite(CLEAN, ".tsv").decode() == CLEAN.replace(",", "\t")
