"""`yieldops users`."""

import sys
from typing import Annotated

import typer

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo

app = typer.Typer(help="Add, list, change and remove the web app's accounts.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="What the user logs in with.")]
Role = Annotated[str, typer.Option("--role", help="admin, editor or viewer.")]
Farms = Annotated[
    list[str] | None, typer.Option("--farm", help="Limit the account to this farm. Repeat it for several.")
]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Take the password from the first line of standard input.")
]


@app.command()
def add(name: Name, role: Role, farm: Farms = None, password_stdin: FromStdin = False) -> None:
    """Add an account. Once there is an admin, everyone has to log in."""
    from yieldops.operations import accounts

    workspace, given = open_workspace(), _password(password_stdin)
    password = accounts.new_password() if given is None else given
    account = accounts.add_account(workspace, name, role, farm or None, password)
    echo(f"Added {account.name} as {accounts.rights(account)}.")
    if given is None:
        echo(f"Password: {password}")
    if not any(each.role == "admin" for each in accounts.list_accounts(workspace)):
        echo("Until there is an admin, this machine and YIELDOPS_WEB_PASSWORD still see every farm.")


@app.command("list")
def list_() -> None:
    """Each account, with its role and farms."""
    from yieldops.operations import accounts

    found = accounts.list_accounts(open_workspace())
    for account in found:
        echo(f"{account.name}: {accounts.rights(account)}")
    if not found:
        echo("There are no accounts. `yieldops users add NAME --role admin` adds the first.")


@app.command("set")
def set_(
    name: Name,
    role: Annotated[str | None, typer.Option("--role", help="admin, editor or viewer.")] = None,
    farm: Farms = None,
    all_farms: Annotated[bool, typer.Option("--all-farms", help="Lift the limit to some farms.")] = False,
) -> None:
    """Give an account another role, or other farms. What is not given stays."""
    from yieldops.errors import InputError
    from yieldops.operations import accounts

    if not (role or farm or all_farms) or (farm and all_farms):
        raise InputError("give --role, or either --farm or --all-farms")
    workspace = open_workspace()
    before = accounts.find_account(workspace, name)
    farms = None if all_farms else farm or before.farms
    account = accounts.set_rights(workspace, name, role or before.role, farms)
    echo(f"{account.name} is now {accounts.rights(account)}.")


@app.command()
def reset_password(name: Name, password_stdin: FromStdin = False) -> None:
    """Set a new password, and log the account out everywhere."""
    from yieldops.operations import accounts

    workspace, given = open_workspace(), _password(password_stdin)
    password = accounts.new_password() if given is None else given
    echo(f"{accounts.set_password(workspace, name, password).name} has a new password, and is logged out.")
    if given is None:
        echo(f"Password: {password}")


@app.command()
def remove(name: Name) -> None:
    """Remove an account. The changes that it made stay, under its name."""
    from yieldops.operations import accounts

    echo(f"Removed {accounts.remove_account(open_workspace(), name).name}.")


def _password(from_stdin: bool) -> str | None:
    """None if there is nobody to ask."""
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return None
