package corpus

// Commands reads a compile_commands.json, and gives for each source's path the
// flags of each way in which it is compiled.
func Commands(database string) (map[string][][]string, error) {
	programs, err := readDatabase(database)
	commands := map[string][][]string{}
	for _, p := range programs {
		commands[p.path] = append(commands[p.path], p.flags)
	}
	return commands, err
}
