package starter

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const longestSpanDays = 36_500

// span is a flag for a length of time, which may be in days.
type span struct{ time.Duration }

func (s *span) Type() string { return "duration" }

func (s *span) String() string { return "" }

func (s *span) Set(text string) (err error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		s.Duration = time.Duration(days) * 24 * time.Hour
	} else {
		s.Duration, err = time.ParseDuration(text)
	}
	if err != nil || s.Duration < time.Second || s.Duration > longestSpanDays*24*time.Hour {
		return errors.New("it must be a time from a second to 100 years, such as 90m, 8h or 30d")
	}
	return nil
}
