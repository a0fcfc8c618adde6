package linkmap

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Member is an object in an archive, or one in a file of its own, whose Name is then empty.
type Member struct {
	Name string
	Size int64

	path   string
	offset int64
}

// Read returns the member's first bytes, at most limit of them.
func (m Member) Read(limit int64) ([]byte, error) {
	f, err := os.Open(m.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	data := make([]byte, min(limit, m.Size))
	_, err = f.ReadAt(data, m.offset)
	return data, err
}

// IsBitcode reports whether the member is LLVM bitcode, bare or in its wrapper.
func (m Member) IsBitcode() bool {
	magic, _ := m.Read(4)
	return string(magic) == "BC\xc0\xde" || string(magic) == "\xde\xc0\x17\x0b"
}

var errArchive = errors.New("the archive is damaged")

// Members lists what is in a GNU, thin or BSD archive. Any other regular file is its own only member.
func Members(path string) ([]Member, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	magic := make([]byte, 8)
	if _, err := io.ReadFull(f, magic); err != nil || string(magic) != "!<arch>\n" && string(magic) != "!<thin>\n" {
		return []Member{{Size: info.Size(), path: path}}, nil
	}
	var members []Member
	var longNames []byte
	header := make([]byte, 60)
	for at := int64(len(magic)); at < info.Size(); at += at & 1 {
		if _, err := f.ReadAt(header, at); err != nil {
			return nil, errArchive
		}
		at += int64(len(header))
		m := Member{Name: strings.TrimRight(string(header[:16]), " "), path: path, offset: at}
		m.Size, err = strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		table := m.Name == "/" || m.Name == "//" || m.Name == "/SYM64/"
		outside := string(magic) == "!<thin>\n" && !table
		if !outside {
			at += m.Size
		}
		if err != nil || m.Size < 0 || at > info.Size() {
			return nil, errArchive
		}
		if m.Name == "//" {
			longNames, err = m.Read(m.Size)
		} else if !table {
			m, err = m.named(longNames, outside)
			members = append(members, m)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// named resolves the name in a member's header, which may point to a table or to the start of its content.
func (m Member) named(longNames []byte, outside bool) (Member, error) {
	if digits, bsd := strings.CutPrefix(m.Name, "#1/"); bsd {
		length, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || length < 0 || length > m.Size {
			return m, errArchive
		}
		name, err := m.Read(length)
		return Member{string(bytes.TrimRight(name, "\x00")), m.Size - length, m.path, m.offset + length}, err
	}
	if digits, long := strings.CutPrefix(m.Name, "/"); long {
		start, err := strconv.Atoi(strings.TrimRight(digits, " /"))
		if err != nil || start < 0 || start >= len(longNames) {
			return m, errArchive
		}
		name, _, _ := bytes.Cut(longNames[start:], []byte("\n"))
		m.Name = string(name)
	}
	m.Name = strings.TrimSuffix(m.Name, "/")
	if outside {
		if m.path, m.offset = filepath.Join(filepath.Dir(m.path), m.Name), 0; filepath.IsAbs(m.Name) {
			m.path = m.Name
		}
	}
	return m, nil
}
