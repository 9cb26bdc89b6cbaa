package frontend

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/celer/celer/grid"
	"github.com/celer/celer/internal/suggest"
)

const (
	directiveWord = "//celer:kernel"
	// maxGroupItems is the most that GPUs allow.
	maxGroupItems = 1024
)

// A Directive marks a function as a kernel.
type Directive struct {
	Decl *ast.FuncDecl

	comment *ast.Comment
	group   grid.Shape
	fast    bool
	mappers []string
}

// Directives returns the valid directives of a file, and refuses whatever else was meant as one.
func Directives(fset *token.FileSet, file *ast.File) (found []Directive, refusals Refusals) {
	documented := map[*ast.CommentGroup]*ast.FuncDecl{}
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.FuncDecl); ok {
			documented[decl.Doc] = decl
		}
	}
	for _, group := range file.Comments {
		seen := false
		for _, comment := range group.List {
			d := Directive{Decl: documented[group], comment: comment}
			words := strings.Fields(comment.Text)
			var err error
			switch {
			case words[0] != directiveWord && !misspelt(comment.Text):
				continue
			case words[0] != directiveWord:
				err = fmt.Errorf("%q is not a directive; write %s, in lower case and with no space", strings.Join(words, " "), directiveWord)
			case d.Decl == nil:
				err = errors.New(directiveWord + " must stand directly above a function's declaration, with no empty line between")
			case seen:
				err = errors.New("the function has a second " + directiveWord + "; put all options in one")
			default:
				seen, err = true, d.parse(words[1:])
			}
			if err != nil {
				refusals = append(refusals, Refusal{fset.Position(comment.Pos()), err.Error()})
			} else {
				found = append(found, d)
			}
		}
	}
	return found, refusals
}

// directiveLike matches two words and then nothing but options, which prose does not look like.
var directiveLike = regexp.MustCompile(`^/[/*][\s\p{Zs}]*(\w+)(?:[\s\p{Zs}]*[:：;._-][\s\p{Zs}]*| )(\w+)(?:[\s\p{Zs}]+(?:fast|\w+=\S*))*[\s\p{Zs}]*(?:\*/)?$`)

func misspelt(comment string) bool {
	words := directiveLike.FindStringSubmatch(strings.ToLower(comment))
	return strings.HasPrefix(comment, "//celer:") ||
		words != nil && levenshtein.ComputeDistance("//"+words[1]+":"+words[2], directiveWord) <= 2
}

func (d *Directive) parse(options []string) error {
	var seen []string
	for _, option := range options {
		if strings.HasPrefix(option, "//") {
			break
		}
		name, value, _ := strings.Cut(option, "=")
		if slices.Contains(seen, name) {
			return fmt.Errorf("the option %s is given twice", name)
		}
		seen = append(seen, name)
		switch name {
		case "fast":
			if d.fast = true; option != name {
				return errors.New("the option fast takes no value")
			}
		case "mapper":
			if d.mappers = strings.Split(value, ","); slices.Contains(d.mappers, "") {
				return errors.New("the option mapper takes names of views, with no spaces, as in mapper=a,b")
			}
		case "group":
			var err error
			if d.group, err = parseGroup(value); err != nil {
				return err
			}
		default:
			return fmt.Errorf("unknown option %q%s; the options are group=SHAPE, fast and mapper=NAMES", name, suggest.Hint(name, []string{"group", "fast", "mapper"}))
		}
	}
	return nil
}

func parseGroup(text string) (grid.Shape, error) {
	var lens []int
	items := 1
	for part := range strings.SplitSeq(text, "x") {
		n, err := strconv.Atoi(part)
		if err != nil || n < 1 || len(lens) == grid.MaxDims {
			return grid.Shape{}, fmt.Errorf("%q is not a shape; write one positive number per axis, with no spaces, as in group=256 or group=16x16", text)
		}
		lens, items = append(lens, n), items*min(n, maxGroupItems+1)
	}
	if items > maxGroupItems {
		return grid.Shape{}, fmt.Errorf("a work group of %s is too large; it may have up to %d items", text, maxGroupItems)
	}
	return grid.Size(lens...), nil
}
