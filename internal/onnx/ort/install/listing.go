package install

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// file is one entry of a project's page on an index.
type file struct {
	name   string
	url    *url.URL
	sha256 string
	yanked bool
}

const (
	acceptListing = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
	maxListing    = 64 << 20
)

func (x *index) list(ctx context.Context) (files []file, err error) {
	err = x.get(ctx, x.url.JoinPath("onnxruntime/"), acceptListing, func(r *http.Response) error {
		text, err := io.ReadAll(io.LimitReader(r.Body, maxListing))
		if err != nil {
			return err
		}
		// Links are relative to where redirects led.
		if strings.Contains(r.Header.Get("Content-Type"), "json") {
			files, err = parseJSON(text, r.Request.URL)
		} else {
			files = parseHTML(text, r.Request.URL)
		}
		return err
	})
	return files, err
}

// parseJSON reads a page of PEP 691.
func parseJSON(text []byte, base *url.URL) ([]file, error) {
	var page struct {
		Files []struct {
			Filename, URL string
			Hashes        map[string]string
			Yanked        any // false, true or a reason
		}
	}
	if err := json.Unmarshal(text, &page); err != nil {
		return nil, err
	}
	var files []file
	for _, f := range page.Files {
		if u, err := base.Parse(f.URL); err == nil {
			files = append(files, file{f.Filename, u, f.Hashes["sha256"], f.Yanked != nil && f.Yanked != false})
		}
	}
	return files, nil
}

// parseHTML reads a page of PEP 503.
func parseHTML(text []byte, base *url.URL) []file {
	var files []file
	for tokens := html.NewTokenizer(bytes.NewReader(text)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		attrs := map[string]string{}
		for _, a := range tag.Attr {
			attrs[a.Key] = a.Val
		}
		u, err := base.Parse(attrs["href"])
		switch {
		case err != nil || attrs["href"] == "":
		case tag.Data == "base":
			base = u
		case tag.Data == "a":
			f := file{name: path.Base(u.Path), url: u}
			if digest, ok := strings.CutPrefix(u.Fragment, "sha256="); ok {
				f.sha256 = digest
			}
			_, f.yanked = attrs["data-yanked"]
			files = append(files, f)
		}
	}
	return files
}

// wheelName matches final releases only, and captures the version and the platform tags.
var wheelName = regexp.MustCompile(`^onnxruntime-(\d+(?:\.\d+)*)(?:-\d\w*)?-[\w.]+-[\w.]+-([\w.]+)\.whl$`)

// platformTags matches the wheels' platform tags that suit each GOOS/GOARCH.
var platformTags = map[string]*regexp.Regexp{
	"linux/amd64":   regexp.MustCompile(`\bmanylinux\w+_x86_64\b`),
	"linux/arm64":   regexp.MustCompile(`\bmanylinux\w+_aarch64\b`),
	"darwin/amd64":  regexp.MustCompile(`\bmacosx_\w+_(x86_64|universal2)\b`),
	"darwin/arm64":  regexp.MustCompile(`\bmacosx_\w+_(arm64|universal2)\b`),
	"windows/amd64": regexp.MustCompile(`\bwin_amd64\b`),
	"windows/arm64": regexp.MustCompile(`\bwin_arm64\b`),
}

// wheelsFor returns a wheel for each release. Which Python it is for does not
// matter, because the library does not link to one.
func wheelsFor(platform string, files []file) map[string]file {
	wheels := map[string]file{}
	tags := platformTags[platform]
	for _, f := range files {
		m := wheelName.FindStringSubmatch(f.name)
		if m != nil && !f.yanked && tags != nil && tags.MatchString(m[2]) && wheels[m[1]].sha256 == "" {
			wheels[m[1]] = f
		}
	}
	return wheels
}

var release = regexp.MustCompile(`^\d+(\.\d+)*$`)

func compareVersions(a, b string) int {
	numbers := func(version string) (parts []int) {
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part) // too many digits give the largest int
			parts = append(parts, n)
		}
		return parts
	}
	return slices.Compare(numbers(a), numbers(b))
}
