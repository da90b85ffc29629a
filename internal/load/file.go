package load

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"nodetrust/internal/evidence"
	"nodetrust/internal/load/input"
	"nodetrust/internal/load/logs"
	"nodetrust/internal/load/objects"
	"nodetrust/internal/load/pki"
	"nodetrust/internal/load/systemd"
)

// smallFile is the size up to which text can be a unit, a template or a CA bundle. Anything larger
// is documents or a log, and is streamed.
const smallFile = 2 << 20

// read adds what one file holds. After a malformed document it reads on, and then returns the fault.
func (l *loader) read(entry input.Entry, file *evidence.File) error {
	r, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()

	head, whole, err := peek(progress{r, l.opts.Progress})
	if err != nil {
		return err
	}
	l.ev.Read.Files++
	file.Size = max(file.Size, int64(len(head)))
	if len(bytes.TrimSpace(head)) == 0 {
		return nil
	}
	if file.Certs = pki.DER(head, file.Source()); file.Certs != nil {
		l.usable = true
		return nil
	}
	text, _, err := input.Decode(whole)
	if err != nil {
		return err
	}
	if head, text, err = peek(text); err != nil {
		return err
	}
	if line := templateLine(head); line > 0 {
		return &lineError{line, renderFirst}
	}
	err = l.readSections(text, file)
	if bad, ok := errors.AsType[*lineError](err); ok && bytes.Contains(lineAt(head, bad.line), []byte("{{")) {
		bad.cause = renderFirst
	}
	return err
}

func (l *loader) readSections(text io.Reader, file *evidence.File) error {
	var fault error
	used := false
	for section, err := range input.Sections(text) {
		if err != nil {
			return err
		}
		usable, err := l.readSection(section, file)
		if _, atLine := errors.AsType[*lineError](err); err != nil && !atLine {
			return err
		}
		used, fault = used || usable, cmp.Or(fault, err)
	}
	l.usable = l.usable || used
	if !used && fault == nil {
		l.unused = append(l.unused, file)
	}
	return fault
}

func (l *loader) readSection(section input.Section, file *evidence.File) (usable bool, err error) {
	log := logs.Text{
		Reader: strings.NewReader(""), File: file, Line: section.Line,
		Command: section.Command, Host: section.Host, Namespace: section.Namespace, Pod: section.Pod, Container: section.Container,
	}
	holder := l.shownFile(section, file)
	if section.Data {
		if section.Command != "" {
			if _, err := l.logs.Read(log); err != nil {
				return false, err
			}
		}
		out, err := l.objects.Read(objects.Text{Reader: section, File: holder, Line: section.Line, Command: section.Command})
		if err == nil && len(out.Bad) > 0 {
			err = l.malformed(out, section, file)
		}
		return out.Usable, err
	}

	head, whole, err := peek(section)
	if err != nil {
		return false, err
	}
	if len(head) <= smallFile && section.Pod == "" {
		var done bool
		usable, done, err = readConfig(head, holder, section.Line)
		if err != nil || done && section.Command == "" {
			return usable, err
		}
	}
	log.Reader = whole
	isLog, err := l.logs.Read(log)
	return usable || isLog, err
}

// malformed returns the first fault of a file. A paste is often cut off, and the rest of it is
// still what the user wants checked, so there the fault is only listed.
func (l *loader) malformed(out objects.Outcome, section input.Section, file *evidence.File) error {
	fault := &lineError{out.Bad[0].Line, out.Bad[0].Msg}
	if section.Command == "" && !section.Fenced {
		return fault
	}
	l.skip(file, fault.Error())
	return nil
}

// readConfig looks for certificates, keys, a unit, an environment file or a hostname. It is done
// when text cannot be a log as well.
func readConfig(text []byte, file *evidence.File, line int) (usable, done bool, err error) {
	at := evidence.Source{File: file, Line: int32(line)}
	if pki.HasPEM(text) {
		return readPEM(text, at)
	}
	if file.Unit == nil {
		if file.Unit = systemd.Unit(string(text), at); file.Unit != nil {
			return true, true, nil
		}
	}
	if env, ok := systemd.Env(string(text), at); ok {
		file.Env = append(file.Env, env...)
		return hasKubeletArgs(env), true, nil
	}
	if word := soleWord(text, at); word.Text != "" {
		file.Word = word
		return false, true, nil
	}
	return false, false, nil
}

func readPEM(text []byte, at evidence.Source) (usable, done bool, err error) {
	file, content := at.File, pki.Read(text, at)
	if file.Certs == nil {
		file.Certs = content.Certs
	}
	file.PublicKeys = append(file.PublicKeys, content.PublicKeys...)
	file.PrivateKeys = append(file.PrivateKeys, content.PrivateKeys...)
	done = bytes.HasPrefix(bytes.TrimSpace(text), []byte("-----BEGIN")) && bytes.HasSuffix(bytes.TrimSpace(text), []byte("-----"))
	if content.Certs != nil && !content.Certs.Usable() && (done || len(text) < 8<<10 && bytes.Count(text, []byte(":")) == 0) {
		return false, true, &lineError{int(content.Certs.Line), "the certificate that starts here is damaged, cut off or indented"}
	}
	return content.Found(), done, nil
}

func hasKubeletArgs(env evidence.Env) bool {
	for _, v := range env {
		if strings.Contains(v.Name, "KUBELET") {
			return true
		}
	}
	return false
}

// soleWord returns the one word of a file such as /etc/hostname, which may also hold comments.
func soleWord(text []byte, at evidence.Source) evidence.Value {
	var word evidence.Value
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			if word.Text != "" || len(line) > 255 || bytes.ContainsAny(line, " \t:") {
				return evidence.Value{}
			}
			word = evidence.Value{Text: string(line), Source: at}
		}
		at.Line++
	}
	return word
}

// peek returns the first smallFile+1 bytes of r, and a reader of all of it.
func peek(r io.Reader) ([]byte, io.Reader, error) {
	head, err := io.ReadAll(io.LimitReader(r, smallFile+1))
	if len(head) <= smallFile {
		return head, bytes.NewReader(head), err
	}
	return head, io.MultiReader(bytes.NewReader(head), r), err
}

type progress struct {
	io.Reader
	report func(int)
}

func (p progress) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	if p.report != nil {
		p.report(n)
	}
	return n, err
}
