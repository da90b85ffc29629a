package evidence

import (
	"strconv"
	"strings"
)

// Flag is one use of a command-line flag.
type Flag struct {
	Name string // without dashes
	// Value is at the word that holds it. A flag without a value has the text "true".
	Value
}

// Flags is a command line in order.
type Flags []Flag

// ParseFlags reads --name=value, --name value and --name. It cannot know which flags take a value,
// so a word that follows a flag is its value; Kubernetes' programs take no other arguments.
func ParseFlags(words []Value) Flags {
	var flags Flags
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i].Text, "-") {
			continue
		}
		name, text, joined := strings.Cut(strings.TrimLeft(words[i].Text, "-"), "=")
		value := Value{Text: text, Source: words[i].Source}
		if !joined {
			value.Text = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1].Text, "-") {
				i++
				value = words[i]
			}
		}
		flags = append(flags, Flag{Name: strings.ReplaceAll(name, "_", "-"), Value: value})
	}
	return flags
}

// Get returns the last use of a flag, which wins, or the zero Value.
func (fs Flags) Get(name string) Value {
	for i := len(fs) - 1; i >= 0; i-- {
		if fs[i].Name == name {
			return fs[i].Value
		}
	}
	return Value{}
}

// All returns every use of a flag that may be repeated.
func (fs Flags) All(name string) []Value {
	var values []Value
	for _, f := range fs {
		if f.Name == name {
			values = append(values, f.Value)
		}
	}
	return values
}

// List returns the items of a flag that takes a comma-separated list and may be repeated.
func (fs Flags) List(name string) []Value {
	var items []Value
	for _, v := range fs.All(name) {
		for item := range strings.SplitSeq(v.Text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, Value{Text: item, Source: v.Source})
			}
		}
	}
	return items
}

// Bool returns the value of a boolean flag, or fallback if it is not set.
func (fs Flags) Bool(name string, fallback bool) bool {
	if on, err := strconv.ParseBool(fs.Get(name).Text); err == nil {
		return on
	}
	return fallback
}

// SplitWords splits lines at blank space outside quotes, as systemd and shells do. Each word keeps
// the place of the line on which it starts.
func SplitWords(lines ...Value) []Value {
	var words []Value
	var word []byte
	var start Source
	var quote byte
	open := false
	for _, line := range lines {
		text := line.Text + " "
		for i := 0; i < len(text); i++ {
			c := text[i]
			if quote == 0 && (c == ' ' || c == '\t' || c == '\n') {
				if open {
					words = append(words, Value{Text: string(word), Source: start})
				}
				word, open = word[:0], false
				continue
			}
			if !open {
				open, start = true, line.Source
			}
			switch {
			case c == '\\' && i+2 < len(text):
				i++
				word = append(word, text[i])
			case quote != 0 && c == quote:
				quote = 0
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			default:
				word = append(word, c)
			}
		}
	}
	if open { // an unclosed quote
		words = append(words, Value{Text: strings.TrimRight(string(word), " "), Source: start})
	}
	return words
}
