"""Who is asking, and what they may do. Every route takes one of the roles at the end of this module."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from db.queries.web.accounts import Account
from db.workspace import Workspace


@dataclass(frozen=True)
class Visitor:
    workspace: Workspace
    """It holds only the visitor's farms, and records changes under the visitor's name."""
    account: Account | None = None
    is_guest: bool = False
    """Let in without an account, from this machine or by the web password, while there is no admin."""

    @property
    def name(self) -> str | None:
        return self.account.name if self.account else None

    @property
    def farms(self) -> tuple[str, ...] | None:
        """The keys of the visitor's farms, or None for all."""
        if self.account is None:
            return None if self.is_guest else ()
        return None if self.account.farms is None else tuple(self.account.farms)

    @property
    def can_view(self) -> bool:
        return self.is_guest or self.account is not None

    @property
    def has_account(self) -> bool:
        return self.account is not None

    @property
    def can_review(self) -> bool:
        """Whether the visitor may acknowledge and mute alerts."""
        return self.is_guest or self.can_edit

    @property
    def can_edit(self) -> bool:
        return self.account is not None and self.account.role in ("editor", "admin")

    @property
    def is_admin(self) -> bool:
        return self.account is not None and self.account.role == "admin"


@dataclass(frozen=True)
class Requires:
    """A dependency that gives the visitor, and refuses one whose property `right` is false."""

    right: str | None
    role: str = ""

    async def __call__(self, request: Request) -> Visitor:
        visitor: Visitor = request.state.visitor
        if self.right is None or getattr(visitor, self.right):
            return visitor
        if visitor.is_guest:
            raise HTTPException(
                403,
                f"This needs {self.role}'s account. To make the first account, open the one-time link that "
                "YieldOps printed when it started.",
            )
        raise HTTPException(403, f"This needs {self.role}'s account. An admin can change your role.")


Anyone = Annotated[Visitor, Depends(Requires(None))]
Viewer = Annotated[Visitor, Depends(Requires("can_view", "a viewer"))]
Member = Annotated[Visitor, Depends(Requires("has_account", "a viewer"))]
Reviewer = Annotated[Visitor, Depends(Requires("can_review", "an editor"))]
Editor = Annotated[Visitor, Depends(Requires("can_edit", "an editor"))]
Admin = Annotated[Visitor, Depends(Requires("is_admin", "an admin"))]
