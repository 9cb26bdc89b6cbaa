package config

import (
	"context"
	"io"
	"log"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/celer/celer/internal/ids"
)

// LevelOff is above every record's level.
const LevelOff slog.Level = math.MaxInt32

// NewLogger returns a logger that writes each record as one line, in one call:
//
//	celer N2 warn: the message key=value
func NewLogger(w io.Writer, level slog.Level, node ids.Node) *slog.Logger {
	return slog.New(lineHandler{out: log.New(w, "celer "+node.String()+" ", 0), level: level})
}

type lineHandler struct {
	out   *log.Logger // serialises writes
	level slog.Level
	attrs string // already formatted
	group string // "" or "a.b."
}

func (h lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	line := strings.ToLower(r.Level.String()) + ": " + strings.ReplaceAll(r.Message, "\n", `\n`) + h.attrs
	for attr := range r.Attrs {
		line += formatAttr(h.group, attr)
	}
	return h.out.Output(0, line)
}

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs += formatAttr(h.group, slog.GroupAttrs("", attrs...))
	return h
}

func (h lineHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func formatAttr(group string, attr slog.Attr) string {
	value := attr.Value.Resolve()
	if value.Kind() == slog.KindGroup {
		if attr.Key != "" {
			group += attr.Key + "."
		}
		var members strings.Builder
		for _, member := range value.Group() {
			members.WriteString(formatAttr(group, member))
		}
		return members.String()
	}
	if attr.Key == "" {
		return ""
	}
	text := value.String()
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r == '"' || !unicode.IsPrint(r) }) {
		text = strconv.Quote(text)
	}
	return " " + group + attr.Key + "=" + text
}
