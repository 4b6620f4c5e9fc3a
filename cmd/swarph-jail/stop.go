package main

func stopCommand() command { return command{name: "stop"} }
