package words

import "testing"

func TestSpellings(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(0.0009996), "1.00 ms"}, {Duration(4.5e-6), "4.50 µs"}, {Duration(1234), "1234 s"},
		{ByteSize(999), "999 B"}, {ByteSize(2_500_000_000), "2.50 GB"},
		{Grouped(999), "999"}, {Grouped(1234567), "1,234,567"}, {Grouped(-123456), "-123,456"},
		{Count(0, "run"), "0 runs"}, {Count(1, "run"), "1 run"}, {Count(1000, "run"), "1,000 runs"},
		{FirstFew([]string{"a", "b", "c"}, 2), "a, b, c"}, {FirstFew([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},
		{Plain("入力 é"), "入力 é"}, {Plain("a\x1b[2J\n\u202e\xff"), `a\x1b[2J\n\u202e\xff`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
