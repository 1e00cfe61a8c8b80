package wire

import (
	"fmt"
	"strings"
	"unicode"
)

// Printable keeps text from users, logs and plugins from steering a terminal, or turning the text around it.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		isControl := unicode.IsControl(r) && r != '\n' && r != '\t'
		if isControl || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// ByteSize writes a size in the largest unit that fits.
func ByteSize(size int64) string {
	units := []string{"B", "KiB", "MiB", "GiB"}
	value := float64(size)
	unit := 0
	for value >= 1024 && unit < len(units)-1 {
		value /= 1024
		unit++
	}
	decimals := min(unit, 1)
	return fmt.Sprintf("%.*f %s", decimals, value, units[unit])
}
