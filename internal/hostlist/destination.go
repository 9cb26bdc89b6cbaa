package hostlist

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxName        = 253     // as in DNS
	maxDestination = 1 << 16 // room for a long list of ranges
	// A number after a colon is more likely a port than a count if it is ssh's, or above this.
	sshPort, maxColonCount = 22, 1000
)

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	validUser = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,255}$`)

	errTooMany = fmt.Errorf("the list expands to more than the limit of %d names", MaxNames)
)

// A destination is the first word of an entry: [user@]pattern[:slots].
type destination struct {
	user, pattern string
	ipv6          bool
	slots         int // 0 if not given
}

// parseDestination splits a word. If its entry is counted elsewhere, an IPv6 address cannot end in a count.
func parseDestination(word string, counted bool) (d destination, err error) {
	if len(word) > maxDestination {
		return d, fmt.Errorf("an entry is longer than the limit of %d bytes", maxDestination)
	}
	if at := strings.LastIndexByte(word, '@'); at >= 0 {
		if d.user, word = word[:at], word[at+1:]; !validUser.MatchString(d.user) {
			return d, fmt.Errorf("%.80q is not a user name", d.user)
		}
	}
	host, count, hasCount := word, "", false
	if colon := strings.LastIndexByte(word, ':'); colon > strings.LastIndexByte(word, ']') {
		host, count, hasCount = word[:colon], word[colon+1:], true
	}
	switch inner := strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"); {
	case isIPv6(word) && isIPv6(host) && isNumber(count) && !counted:
		return d, fmt.Errorf("it may be an address, or one with a count; write [%s] or [%s]:%s", word, host, count)
	case isIPv6(word):
		d.pattern, d.ipv6 = word, true
		return d, nil
	case isIPv6(inner) && (host == inner || host == "["+inner+"]"):
		d.pattern, d.ipv6 = inner, true
	default:
		d.pattern = host
	}
	if !hasCount {
		return d, nil
	}
	if n, err := strconv.Atoi(count); err == nil && (n == sshPort || n > maxColonCount) {
		return d, fmt.Errorf("%d may be a count or a port; write slots=%d for a count, and put a port in ~/.ssh/config", n, n)
	}
	d.slots, err = parseSlots(count)
	return d, err
}

func isIPv6(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && ip.Is6() && len(text) <= maxName && (ip.Zone() == "" || validName.MatchString(ip.Zone()))
}

// expand returns the names that a pattern such as rack[1-2]n[01-04,07] stands for, if they are at most limit.
func (d destination) expand(limit int) ([]string, error) {
	if limit < 1 {
		return nil, errTooMany
	} else if d.ipv6 {
		return []string{d.pattern}, nil
	}
	parts, err := choices(d.pattern, limit)
	if err != nil {
		return nil, err
	}
	var names []string
	var build func(name []byte, parts [][]string)
	build = func(name []byte, parts [][]string) {
		if len(parts) == 0 {
			names = append(names, string(name))
			return
		}
		for _, choice := range parts[0] {
			build(append(name, choice...), parts[1:])
		}
	}
	build(make([]byte, 0, maxName), parts)
	// The others differ from the first only in digits.
	switch first := names[0]; {
	case isNumber(first): // which resolvers would take for an address
		return nil, fmt.Errorf("%s is a number, not a host; for a count, write HOST slots=%s", first, first)
	case !validName.MatchString(first):
		return nil, fmt.Errorf("%.80q is not a host name, which has letters, digits, '.', '_' and, after its start, '-'", first)
	}
	return names, nil
}

// choices cuts a pattern into parts, of which a name takes one choice each.
func choices(pattern string, limit int) (parts [][]string, _ error) {
	for longest := 0; ; {
		text, rest, opened := strings.Cut(pattern, "[")
		if longest += len(text); longest > maxName {
			return nil, fmt.Errorf("a name is longer than the limit of %d bytes", maxName)
		}
		if parts = append(parts, []string{text}); !opened {
			return parts, nil
		}
		ranges, rest, closed := strings.Cut(rest, "]")
		if !closed {
			return nil, errors.New("a [ is not closed")
		}
		numbers, width, err := expandRanges(ranges, limit)
		if err != nil {
			return nil, err
		}
		parts, pattern, limit, longest = append(parts, numbers), rest, limit/len(numbers), longest+width
	}
}

// expandRanges expands "01-04,07", and returns the greatest width. A range's first number sets its padding.
func expandRanges(ranges string, limit int) (numbers []string, width int, _ error) {
	for span := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		lo, loErr := strconv.ParseUint(first, 10, 32)
		hi, hiErr := strconv.ParseUint(last, 10, 32)
		switch {
		case loErr != nil || hiErr != nil || len(first) > maxName:
			return nil, 0, fmt.Errorf("%.80q is not a number or a range such as 01-04", span)
		case lo > hi:
			return nil, 0, fmt.Errorf("the range %.80s runs backwards", span)
		case last[0] == '0' && len(last) != len(first):
			return nil, 0, fmt.Errorf("the ends of the range %.80s are padded differently", span)
		case hi-lo >= uint64(limit-len(numbers)):
			return nil, 0, errTooMany
		}
		for n := lo; n <= hi; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
		width = max(width, len(first), len(last))
	}
	return numbers, width, nil
}
