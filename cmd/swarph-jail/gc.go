package main

func gcCommand() command { return command{name: "gc"} }
