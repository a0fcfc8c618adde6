// Counts and ranks words with the standard library's containers, algorithms and lambdas, in two ways.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace {

using Ranking = std::vector<std::pair<std::string, int>>;

class Trie {
public:
    void add(const std::string &word) {
        Trie *node = this;
        for (char letter : word) {
            auto &child = node->children[letter];
            if (!child)
                child = std::make_unique<Trie>();
            node = child.get();
        }
        node->count++;
    }

    void visit(const std::string &prefix, const std::function<void(const std::string &, int)> &each) const {
        if (count > 0)
            each(prefix, count);
        for (const auto &[letter, child] : children)
            child->visit(prefix + letter, each);
    }

private:
    std::map<char, std::unique_ptr<Trie>> children;
    int count = 0;
};

const std::string syllables[] = {"ka", "ri", "to", "mu", "a-syllable-too-long-for-a-short-string"};

std::vector<std::string> babble(int words) {
    std::vector<std::string> text;
    auto draw = [seed = 12345u](unsigned below) mutable { return ((seed = seed * 69069u + 1) >> 16) % below; };
    while (words-- > 0) {
        text.emplace_back();
        for (unsigned n = 1 + draw(3); n > 0; n--)
            text.back() += syllables[draw(5)];
    }
    return text;
}

Ranking by_trie(const std::vector<std::string> &text) {
    Trie trie;
    Ranking ranking;
    for (const auto &word : text)
        trie.add(word);
    trie.visit("", [&](const std::string &word, int count) { ranking.emplace_back(word, count); });
    return ranking;
}

Ranking by_sorting(std::vector<std::string> text) {
    Ranking ranking;
    std::sort(text.begin(), text.end());
    for (auto run = text.begin(); run != text.end();) {
        auto end = std::upper_bound(run, text.end(), *run);
        ranking.emplace_back(std::move(*run), static_cast<int>(end - run));
        run = end;
    }
    return ranking;
}

} // namespace

int main() {
    const auto text = babble(3000);
    const Ranking ranking = by_trie(text);
    const auto top = std::max_element(ranking.begin(), ranking.end(), [](const auto &a, const auto &b) { return a.second < b.second; });
    std::printf("containers %d %d\n", static_cast<int>(ranking.size()), top->second);
    return ranking != by_sorting(text) || top->second != std::count(text.begin(), text.end(), top->first);
}
