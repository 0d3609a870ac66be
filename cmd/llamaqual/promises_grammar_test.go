package main

// This file is also compiled into each release's program, since the help leaves out aliases and hidden flags.
// So it may use nothing of the other tests, and nothing that a release lacks.

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/llamaqual/llamaqual/matrix"
	"github.com/llamaqual/llamaqual/results/report"
)

// With this variable set, the program prints what its command line accepts, one statement to a line.
const asGrammarLister = "LLAMAQUAL_TEST_LIST_GRAMMAR"

func init() {
	if os.Getenv(asGrammarLister) == "" {
		return
	}
	listCommand("llamaqual", newParser(console{}).Model.Node)
	listBenchFlags()
	for command, formats := range map[string][]string{"report": report.Formats(), "compare": report.ComparisonFormats(), "history": report.HistoryFormats()} {
		for _, format := range formats {
			fmt.Println("llamaqual", command, "--format may be", format)
		}
	}
	os.Exit(0)
}

func listCommand(path string, command *kong.Node) {
	fmt.Println(path, "is a command")
	for _, flag := range command.Flags {
		for _, name := range flagSpellings(flag) {
			listValue(path+" "+name, flag.Value)
		}
	}
	for i, argument := range command.Positional {
		listValue(fmt.Sprint(path, " argument ", i+1), argument)
	}
	for _, child := range command.Children {
		for _, name := range append([]string{child.Name}, child.Aliases...) {
			listCommand(path+" "+name, child)
		}
	}
	if command.DefaultCmd != nil {
		fmt.Println(path, "alone means", command.DefaultCmd.Name)
	}
}

func flagSpellings(flag *kong.Flag) []string {
	names := []string{"--" + flag.Name}
	for _, alias := range flag.Aliases {
		names = append(names, "--"+alias)
	}
	if flag.Short != 0 {
		names = append(names, "-"+string(flag.Short))
	}
	return names
}

func listValue(name string, v *kong.Value) {
	for statement, holds := range map[string]bool{
		"takes no value":     v.IsBool(),
		"takes a value":      !v.IsBool(),
		"may be left out":    !v.Required,
		"may be repeated":    v.IsCumulative(),
		"takes a comma list": v.IsSlice() && v.Tag.Sep == ',' && v.Flag != nil, // Kong splits only a flag's value.
		"keeps its commas":   v.IsSlice() && v.Tag.Sep != ',',
	} {
		if holds {
			fmt.Println(name, statement)
		}
	}
	if v.Enum != "" {
		for _, value := range v.EnumSlice() {
			fmt.Println(name, "may be", value)
		}
	}
}

var benchHelpLine = regexp.MustCompile(`(?m)^  (-[\w-]+(?:, -[\w-]+)*) (<)?`)

// listBenchFlags reads the help, which is made from the table that the parser uses.
func listBenchFlags() {
	for _, m := range benchHelpLine.FindAllStringSubmatch(matrix.BenchHelp(), -1) {
		for name := range strings.SplitSeq(m[1], ", ") {
			fmt.Println("llamaqual bench", name, map[string]string{"<": "takes a value", "": "takes no value"}[m[2]])
		}
	}
}
