package main

func psCommand() command { return command{name: "ps"} }
