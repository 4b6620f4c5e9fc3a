package main

func logsCommand() command { return command{name: "logs"} }
