package ddl

import (
	"slices"
	"strings"

	"github.com/tailwater-cdc/tailwater/schema"
)

// parser walks a run of tokens. Past its end there are only end tokens.
type parser struct {
	tokens  []token
	session Session
}

func (p *parser) done() bool { return len(p.tokens) == 0 }

func (p *parser) peek(ahead int) token {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return token{}
}

func (p *parser) take() token {
	t := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

// at reports whether the next token is any of the keywords.
func (p *parser) at(keywords ...string) bool { return slices.ContainsFunc(keywords, p.peek(0).is) }

// accept takes the keywords if they all come next, in that order.
func (p *parser) accept(keywords ...string) bool {
	for i, keyword := range keywords {
		if !p.peek(i).is(keyword) {
			return false
		}
	}
	p.tokens = p.tokens[len(keywords):]
	return true
}

// acceptAny takes the next token if it is one of the keywords.
func (p *parser) acceptAny(keywords ...string) bool {
	found := p.at(keywords...)
	if found {
		p.take()
	}
	return found
}

// seek takes everything up to and including the keywords. If they never come, it takes nothing.
func (p *parser) seek(keywords ...string) bool {
	for ahead := *p; !ahead.done(); ahead.take() {
		if ahead.accept(keywords...) {
			*p = ahead
			return true
		}
	}
	return false
}

// until takes the tokens before a closing symbol at this depth of parentheses, and the symbol too.
func (p *parser) until(closing string) *parser {
	depth, size := 0, 0
	for ; size < len(p.tokens) && (depth > 0 || !p.tokens[size].is(closing)); size++ {
		if p.tokens[size].is("(") {
			depth++
		} else if p.tokens[size].is(")") {
			depth--
		}
	}
	part := &parser{tokens: p.tokens[:size], session: p.session}
	p.tokens = p.tokens[size:]
	p.take()
	return part
}

// group takes what is in parentheses, if they come next.
func (p *parser) group() *parser {
	if !p.accept("(") {
		return &parser{session: p.session}
	}
	return p.until(")")
}

func (p *parser) name() string {
	if !p.peek(0).isName() {
		return ""
	}
	return p.take().value
}

// table takes a table's name. It is the zero Name if none comes next.
func (p *parser) table(database string) schema.Name {
	p.accept(".")
	name := schema.Name{Schema: database, Table: p.name()}
	if p.accept(".") {
		name = schema.Name{Schema: name.Table, Table: p.name()}
	}
	if name.Table == "" {
		return schema.Name{}
	}
	return schema.Name{Schema: p.fold(name.Schema), Table: p.fold(name.Table)}
}

func (p *parser) ownTable() schema.Name { return p.table(p.session.Database) }

func (p *parser) fold(name string) string {
	if p.session.FoldsNames {
		return strings.ToLower(name)
	}
	return name
}

// skipWait takes MariaDB's WAIT n or NOWAIT.
func (p *parser) skipWait() {
	if p.accept("wait") {
		p.take()
	}
	p.accept("nowait")
}
