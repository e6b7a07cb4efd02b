package people_test

// overviewRights are those of the routes that sum up a workspace.
var overviewRights []right
