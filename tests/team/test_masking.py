"""A push masks by the file, and takes back a value that turns out to be a secret."""


def test_a_hunk_of_a_kubernetes_secret_stays_off_the_server(team, bob):
    team.configure(bob, "diffs")
    before = "kind: Secret\ndata:\n  a: b\n  c: d\n  e: f\n  mail: kumquat\n  shop: old\n"
    bob.write("shop/db.yaml", before.replace("old", "zanzibar"))
    bob.chat.edit("db.yaml", "shop: old", "shop: zanzibar", before=before).save()
    bob.sync()
    assert team.holds("shop: [masked]", "kumquat", "zanzibar") == ["shop: [masked]"]


def test_a_value_is_masked_in_what_was_sent_before_it_was_known(team, bob, ann):
    team.configure(bob, "prompts")
    bob.chat.prompt("Log in with kumquat").save()
    for machine in (bob, ann):
        machine.sync()
    assert team.holds("kumquat") == ["kumquat"]
    bob.chat.bash("DB_PASSWORD=kumquat make").save()
    for machine in (bob, ann):
        machine.sync()
    assert team.holds("Log in with [masked]", "kumquat") == ["Log in with [masked]"]
    assert not ann.files_hold("kumquat")
