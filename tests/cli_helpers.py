"""In-process invocation of the commands that modify a KB."""

from importlib import import_module


def invoke_command(command_name, *arguments):
    """Run the command `command_name`, letting its exceptions propagate."""
    command = import_module(f"namelink.cli.{command_name}").command
    command.main(list(map(str, arguments)), standalone_mode=False)


def run_add_command(output_directory, entities, *options, rules=None):
    """Run `namelink add` with `entities` and `rules` as the contents of its CSV files."""
    file_arguments = []
    if entities:
        file_arguments.append(output_directory.with_name("entities.csv"))
        file_arguments[-1].write_text(entities, "utf-8")
    if rules:
        file_arguments += ["--rules", output_directory.with_name("rules.csv")]
        file_arguments[-1].write_text(f"name,always,never\n{rules}\n", "utf-8")
    invoke_command("add", *file_arguments, "--out", output_directory, *options)
    return output_directory
