package gitconfig

import (
	"bytes"
	"fmt"
	"strings"
)

// A SyntaxError says where a file stopped making sense. It never quotes the
// file, which may be a secret that an include was pointed at.
type SyntaxError struct {
	Line    int
	Problem string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Parse returns the entries of a configuration file in order. Any error is a
// *SyntaxError, and may come with the entries before it.
func Parse(data []byte) ([]Entry, error) {
	// A NUL ends a name early for git, which turns one key into another.
	if before, _, found := bytes.Cut(data, []byte{0}); found {
		return nil, &SyntaxError{1 + bytes.Count(before, []byte("\n")), "a NUL byte"}
	}
	p := parser{data: data, line: 1}
	if bom := "\xef\xbb\xbf"; bytes.HasPrefix(data, []byte(bom)) {
		p.pos = len(bom)
	}
	var (
		entries []Entry
		section Entry
		keys    int
		err     error
	)
	for p.pos < len(data) && err == nil {
		switch c := p.peek(); {
		case isSpace(c):
			p.next()
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			section, err = p.header()
		case isLetter(c):
			e := section
			if err = p.setting(&e); err == nil {
				entries = append(entries, e)
			}
			if keys += len(e.Section) + len(e.Subsection) + len(e.Name); keys > MaxKeys || len(entries) > MaxEntries {
				return nil, p.fail("too many settings")
			}
		default:
			err = p.fail("neither a section nor a setting")
		}
	}
	return entries, err
}

type parser struct {
	data []byte
	pos  int
	line int
	buf  []byte
}

// peek returns the next byte. CRLF and the end of the data both read as '\n'.
func (p *parser) peek() byte {
	if p.pos == len(p.data) || bytes.HasPrefix(p.data[p.pos:], []byte("\r\n")) {
		return '\n'
	}
	return p.data[p.pos]
}

func (p *parser) next() byte {
	c := p.peek()
	if p.pos == len(p.data) {
		return c
	}
	if c == '\n' {
		p.line++
		if p.data[p.pos] == '\r' {
			p.pos++
		}
	}
	p.pos++
	return c
}

func (p *parser) skipLine() {
	for p.peek() != '\n' {
		p.pos++
	}
}

// take consumes the bytes that ok accepts, which must not include '\n'.
func (p *parser) take(ok func(byte) bool) []byte {
	start := p.pos
	for ok(p.peek()) {
		p.pos++
	}
	return p.data[start:p.pos]
}

func (p *parser) fail(problem string) error { return &SyntaxError{p.line, problem} }

// header reads [section], [section.sub] or [section "sub"].
func (p *parser) header() (Entry, error) {
	p.next()
	name := strings.ToLower(string(p.take(func(c byte) bool { return isNameByte(c) || c == '.' })))
	if len(p.take(func(c byte) bool { return c != '\n' && isSpace(c) })) > 0 {
		sub, ok := p.subsection()
		if !ok {
			return Entry{}, p.fail("a malformed subsection")
		}
		name += "." + sub
	}
	if name == "" || p.peek() != ']' {
		return Entry{}, p.fail("a malformed section header")
	}
	if len(name) > MaxHeader {
		return Entry{}, p.fail(fmt.Sprintf("a section header of more than %d bytes", MaxHeader))
	}
	p.next()
	var e Entry
	e.Section, e.Subsection, e.Scoped = strings.Cut(name, ".")
	return e, nil
}

func (p *parser) subsection() (string, bool) {
	if p.peek() != '"' {
		return "", false
	}
	p.next()
	p.buf = p.buf[:0]
	for p.peek() != '"' {
		if p.peek() == '\\' {
			p.next()
		}
		if p.peek() == '\n' {
			return "", false
		}
		p.buf = append(p.buf, p.next())
	}
	p.next()
	return string(p.buf), true
}

func (p *parser) setting(e *Entry) (err error) {
	e.Start, e.Line = p.pos, p.line
	e.Name = strings.ToLower(string(p.take(isNameByte)))
	p.take(func(c byte) bool { return c == ' ' || c == '\t' })
	switch p.peek() {
	case '\n':
		e.Bare = true
	case '=':
		p.next()
		e.Value, err = p.value()
	default:
		err = p.fail("a malformed name")
	}
	e.End = p.pos
	return err
}

func (p *parser) value() (string, error) {
	p.buf = p.buf[:0]
	keep, quoted := 0, false // keep leaves out trailing white space
	for p.peek() != '\n' {
		switch c := p.next(); {
		case !quoted && isSpace(c):
			if len(p.buf) > 0 {
				p.buf = append(p.buf, c)
			}
			continue
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			p.buf = append(p.buf, c)
		case p.peek() == '\n':
			p.next()
		default:
			i := strings.IndexByte(`ntb"\`, p.next())
			if i < 0 {
				return "", p.fail("an unknown escape")
			}
			p.buf = append(p.buf, "\n\t\b\"\\"[i])
		}
		keep = len(p.buf)
	}
	if quoted {
		return "", p.fail("an unclosed quote")
	}
	return string(p.buf[:keep]), nil
}

func isSpace(c byte) bool    { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isNameByte(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }
