package version

// The newest version of each stored format that this burnish reads. Each package that owns a format
// says when its number rises. A rise needs a new sample: see testdata/formats/README.md.
const (
	BuildLog           = 1
	BuildRecipes       = 1
	BuildSettings      = 1
	Checkpoint         = 1
	ClusterCredentials = 1
	Dataset            = 1
	EpisodeStore       = 1
	LearnedInputs      = 1
	Leaderboard        = 1
	MeasurementCache   = 1
	Policy             = 3
	PolicyHistory      = 1
	Recipe             = 1
	Rules              = 1
	Sweep              = 1
)

// Formats has those versions by the names that `burnish version` and the samples give them.
func Formats() map[string]int {
	return map[string]int{
		"build_log":           BuildLog,
		"build_recipes":       BuildRecipes,
		"build_settings":      BuildSettings,
		"checkpoint":          Checkpoint,
		"cluster_credentials": ClusterCredentials,
		"dataset":             Dataset,
		"episode_store":       EpisodeStore,
		"learned_inputs":      LearnedInputs,
		"leaderboard":         Leaderboard,
		"measurement_cache":   MeasurementCache,
		"policy":              Policy,
		"policy_history":      PolicyHistory,
		"recipe":              Recipe,
		"rules":               Rules,
		"sweep":               Sweep,
	}
}
