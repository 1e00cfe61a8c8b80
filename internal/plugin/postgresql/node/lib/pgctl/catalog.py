"""Users and databases. Nothing here drops one unless it is asked to by name."""

import json
import os

import node
from node import wait

ATTRIBUTES = ("superuser", "createdb", "createrole", "replication", "bypassrls")
# The statement holds the password, so the server must not log it.
SET_UP_USER = r"""
set log_statement = none; set log_min_error_statement = panic; set log_min_duration_statement = -1;
set log_min_duration_sample = -1; set log_transaction_sample_rate = 0; set pg_stat_statements.track_utility = off;
select format('create role %I', :'user') where not exists (select from pg_roles where rolname = :'user') \gexec
\getenv password :variable
alter role :"user" login :attributes password :'password';
"""
LOCK_USER = r"""select format('alter role %I nologin', rolname) from pg_roles where rolname = :'user' \gexec"""
SET_UP_DATABASE = r"""
select format('create database %I owner %I', :'database', :'owner')
where not exists (select from pg_database where datname = :'database') \gexec
alter database :"database" owner to :"owner";
"""


def set_up_user(user: str, wanted: list[str]) -> None:
    attributes = " ".join(attribute if attribute in wanted else "no" + attribute for attribute in ATTRIBUTES)
    node.sql(SET_UP_USER, node.connection_to_primary(), user=user, attributes=attributes, variable="PASSWORD_OF_" + user)


def apply() -> None:
    catalog = json.loads(os.environ["CATALOG"])
    wait(60, lambda: node.sql("select 1", node.connection_to_primary()))
    for user, attributes in catalog["users"].items():
        set_up_user(user, attributes)
    for user in catalog["locked"]:
        node.sql(LOCK_USER, node.connection_to_primary(), user=user)
    for database, owner in catalog["databases"].items():
        node.sql(SET_UP_DATABASE, node.connection_to_primary(), database=database, owner=owner)


def drop(kind: str, name: str) -> None:
    statement = {"database": 'drop database :"name"', "user": 'drop role :"name"'}[kind]
    node.sql(statement, node.connection_to_primary(), name=name)


def verify() -> None:
    count = """
    select format('%s: %s tables, %s', current_database(), count(*), pg_size_pretty(pg_database_size(current_database())))
    from pg_stat_user_tables"""
    databases = "select encode(convert_to(datname, 'UTF8'), 'hex') from pg_database where datallowconn and not datistemplate order by datname"
    for encoded in wait(60, lambda: node.sql(databases, node.connection_to_primary())):
        quoted = bytes.fromhex(encoded).decode().replace("\\", "\\\\").replace("'", "\\'")
        print(*node.sql(count, f"{node.connection_to_primary()} dbname='{quoted}'"))
